// Lays a directed graph out in layers, after Sugiyama: loops are turned round, an edge that skips layers gets a bend
// in each of them, and nodes move towards their neighbours.

const LAYER_GAP = 40;
const NODE_GAP = 22;
const SWEEPS = 8;
/** A graph that would need more bends is drawn with none. */
const MOST_BENDS = 6000;

/** Marks the edges that close a loop, and returns the nodes in an order that all other edges follow. */
function breakLoops(nodes) {
  const finished = [];
  for (const root of nodes) {
    const path = root.state ? [] : [{ node: root, next: 0 }];
    while (path.length) {
      const step = path.at(-1), edge = step.node.out[step.next++];
      step.node.state = edge ? 'open' : 'done';
      if (!edge) finished.push(path.pop().node);
      else if (edge.to.state === 'open') edge.back = true;
      else if (!edge.to.state) path.push({ node: edge.to, next: 0 });
    }
  }
  return finished.reverse();
}

/** Gives each edge a `path` of nodes from top to bottom, and returns the layers. */
function makeLayers(order, edges) {
  for (const node of order) {
    for (const edge of node.out) if (!edge.back) edge.to.layer = Math.max(edge.to.layer, node.layer + 1);
  }
  const layers = [];
  const place = node => (layers[node.layer] ??= []).push(node);
  order.forEach(place);
  const bend = edges.reduce((sum, edge) => sum + Math.abs(edge.to.layer - edge.from.layer), 0) <= MOST_BENDS;
  for (const edge of edges.filter(edge => edge.from !== edge.to)) {
    const [top, bottom] = edge.back ? [edge.to, edge.from] : [edge.from, edge.to];
    edge.path = [top];
    for (let layer = top.layer + 1; bend && layer < bottom.layer; layer++) {
      edge.path.push({ layer, width: 0, height: 0, above: [], below: [] });
      place(edge.path.at(-1));
    }
    edge.path.push(bottom);
    edge.path.slice(1).forEach((node, index) => {
      node.above.push(edge.path[index]);
      edge.path[index].below.push(node);
    });
  }
  return layers;
}

/** Puts a layer's nodes as near to where they want to be as they can get without overlapping. */
function settle(layer, wanted) {
  const wishes = new Map(layer.map(node => [node, wanted(node)]));
  layer.sort((a, b) => wishes.get(a) - wishes.get(b));
  // Nodes that touch move as one group, whose shift is the mean of its members' wishes.
  const groups = [];
  let offset = 0;
  for (const node of layer) {
    node.x = offset + node.width / 2;
    offset += node.width + NODE_GAP;
    let group = { sum: wishes.get(node) - node.x, nodes: [node] };
    while (groups.length && groups.at(-1).sum / groups.at(-1).nodes.length >= group.sum / group.nodes.length) {
      const left = groups.pop();
      group = { sum: left.sum + group.sum, nodes: left.nodes.concat(group.nodes) };
    }
    groups.push(group);
  }
  for (const { sum, nodes } of groups) for (const node of nodes) node.x += sum / nodes.length;
}

/**
 * Nodes have a `width` and a `height`, and get `x` (their middle), `y` (their top) and `floor` (their layer's bottom).
 * Edges have `from` and `to`, and get `back` and `path`.
 */
function layOut(nodes, edges) {
  nodes.forEach(node => Object.assign(node, { out: [], above: [], below: [], layer: 0 }));
  edges.forEach(edge => edge.from.out.push(edge));
  const layers = makeLayers(breakLoops(nodes), edges);
  const middle = (node, others) => others.length ? others.reduce((sum, { x }) => sum + x, 0) / others.length : node.x;
  layers.forEach(layer => settle(layer, () => 0));
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    layers.forEach(layer => settle(layer, node => middle(node, node.above)));
    layers.toReversed().forEach(layer => settle(layer, node => middle(node, node.below)));
  }
  layers.forEach(layer => settle(layer, node => middle(node, node.above.concat(node.below))));

  const all = layers.flat(), left = all.reduce((least, node) => Math.min(least, node.x - node.width / 2), Infinity);
  let y = NODE_GAP;
  for (const layer of layers) {
    const floor = y + layer.reduce((most, node) => Math.max(most, node.height), 0);
    layer.forEach(node => Object.assign(node, { x: node.x - left + NODE_GAP, y, floor }));
    y = floor + LAYER_GAP;
  }
  return { width: all.reduce((most, node) => Math.max(most, node.x + node.width / 2), 0) + 2 * LAYER_GAP, height: y };
}
