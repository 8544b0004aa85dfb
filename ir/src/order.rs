//! The order in which the blocks of the bytecode, and those of the IR, are visited.

/// The nodes that `entry` leads to, each before its successors but for those that close a loop. A node's last
/// successor comes straight after it where that can be, so code that falls through stays together.
pub fn reverse_postorder<I: Iterator<Item = usize>>(
    nodes: usize,
    entry: usize,
    successors: impl Fn(usize) -> I,
) -> Vec<usize> {
    let mut order = Vec::new();
    let mut seen = vec![false; nodes];
    seen[entry] = true;
    // The way from the entry to the node in hand, each node with the successors that it has left.
    let mut path = vec![(entry, successors(entry))];
    while let Some((node, left)) = path.last_mut() {
        match left.find(|&next| !seen[next]) {
            Some(next) => {
                seen[next] = true;
                path.push((next, successors(next)));
            }
            None => {
                order.push(*node);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
