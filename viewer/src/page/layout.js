// Lays a directed graph out in layers, after Sugiyama: loops are turned round, an edge that skips layers gets a bend
// in each of them, and nodes move towards their neighbours.

const LAYER_GAP = 40;
const NODE_GAP = 22;
const SWEEPS = 8;
/** A graph that would need more bends is drawn with none. */
const MOST_BENDS = 6000;

/** A node, or a bend, which has no size. */
export class Box {
  /** Its middle, its top, and the bottom of its layer. */
  x = 0;
  y = 0;
  floor = 0;
  layer = 0;
  /** @type {Arrow[]} */
  out = [];
  /** @type {Box[]} */
  above = [];
  /** @type {Box[]} */
  below = [];

  constructor(width = 0, height = 0) {
    this.width = width;
    this.height = height;
  }
}

export class Arrow {
  /** Whether it closes a loop. */
  back = false;
  /** From top to bottom. It is empty if the edge leads to its own node. @type {Box[]} */
  path = [];

  /** @param {Box} from @param {Box} to */
  constructor(from, to) {
    this.from = from;
    this.to = to;
    from.out.push(this);
  }
}

/** Marks the edges that close a loop, and returns the nodes in an order that all other edges follow. @param {Box[]} nodes */
function breakLoops(nodes) {
  /** @type {Map<Box, 'open' | 'done'>} */
  const states = new Map();
  const finished = [];
  for (const root of nodes) {
    const path = states.has(root) ? [] : [{ node: root, next: 0 }];
    while (path.length > 0) {
      const step = path[path.length - 1];
      const edge = step.node.out[step.next++];
      states.set(step.node, edge ? 'open' : 'done');
      if (!edge) {
        finished.push(step.node);
        path.pop();
      } else if (states.get(edge.to) === 'open') {
        edge.back = true;
      } else if (!states.has(edge.to)) {
        path.push({ node: edge.to, next: 0 });
      }
    }
  }
  return finished.reverse();
}

/** Gives each edge its path, and returns the layers. @param {Box[]} order @param {Arrow[]} edges */
function makeLayers(order, edges) {
  for (const node of order) {
    for (const edge of node.out) if (!edge.back) edge.to.layer = Math.max(edge.to.layer, node.layer + 1);
  }
  /** @type {Box[][]} */
  const layers = [];
  for (const node of order) {
    layers[node.layer] ??= [];
    layers[node.layer].push(node);
  }
  const bends = edges.reduce((sum, edge) => sum + Math.abs(edge.to.layer - edge.from.layer), 0);
  for (const edge of edges.filter(edge => edge.from !== edge.to)) {
    const [top, bottom] = edge.back ? [edge.to, edge.from] : [edge.from, edge.to];
    edge.path.push(top);
    for (let layer = top.layer + 1; bends <= MOST_BENDS && layer < bottom.layer; layer++) {
      const bend = new Box();
      edge.path.push(bend);
      layers[layer].push(bend);
    }
    edge.path.push(bottom);
    for (let index = 1; index < edge.path.length; index++) {
      edge.path[index].above.push(edge.path[index - 1]);
      edge.path[index - 1].below.push(edge.path[index]);
    }
  }
  return layers;
}

/**
 * Puts a layer's nodes as near to where they want to be as they can get without overlapping.
 * @param {Box[]} layer @param {(node: Box) => number} wanted
 */
function settle(layer, wanted) {
  const wishes = layer.map(node => ({ node, wish: wanted(node) })).sort((a, b) => a.wish - b.wish);
  // Nodes that touch move as one group, whose shift is the mean of its members' wishes.
  /** @type {{sum: number, nodes: Box[]}[]} */
  const groups = [];
  let offset = 0;
  for (const [index, { node, wish }] of wishes.entries()) {
    layer[index] = node;
    node.x = offset + node.width / 2;
    offset += node.width + NODE_GAP;
    let group = { sum: wish - node.x, nodes: [node] };
    let left = groups.at(-1);
    while (left && left.sum / left.nodes.length >= group.sum / group.nodes.length) {
      group = { sum: left.sum + group.sum, nodes: left.nodes.concat(group.nodes) };
      groups.pop();
      left = groups.at(-1);
    }
    groups.push(group);
  }
  for (const { sum, nodes } of groups) for (const node of nodes) node.x += sum / nodes.length;
}

/** @param {Box} node @param {Box[]} others */
function middleOf(node, others) {
  return others.length > 0 ? others.reduce((sum, { x }) => sum + x, 0) / others.length : node.x;
}

/** Places the nodes, and returns the size of the picture. @param {Box[]} nodes @param {Arrow[]} edges */
export function layOut(nodes, edges) {
  const layers = makeLayers(breakLoops(nodes), edges);
  for (const layer of layers) settle(layer, () => 0);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const layer of layers) settle(layer, node => middleOf(node, node.above));
    for (const layer of layers.toReversed()) settle(layer, node => middleOf(node, node.below));
  }
  for (const layer of layers) settle(layer, node => middleOf(node, node.above.concat(node.below)));

  const all = layers.flat();
  const left = all.reduce((least, node) => Math.min(least, node.x - node.width / 2), Infinity);
  let y = NODE_GAP;
  for (const layer of layers) {
    const floor = y + layer.reduce((most, node) => Math.max(most, node.height), 0);
    for (const node of layer) Object.assign(node, { x: node.x - left + NODE_GAP, y, floor });
    y = floor + LAYER_GAP;
  }
  return { width: all.reduce((most, node) => Math.max(most, node.x + node.width / 2), 0) + 2 * LAYER_GAP, height: y };
}
