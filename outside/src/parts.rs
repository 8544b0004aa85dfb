//! For memories that are kept in pages.

/// Fills `into`, or returns false. `read_some` fills the start of what it is given, and says how much.
pub fn read_in_parts(
    address: u64,
    into: &mut [u8],
    mut read_some: impl FnMut(u64, &mut [u8]) -> Option<usize>,
) -> bool {
    let mut done = 0;
    while done < into.len() {
        let Some(len) = read_some(address.wrapping_add(done as u64), &mut into[done..]) else { return false };
        done += len;
    }
    true
}
