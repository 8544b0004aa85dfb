// The control-flow graph of a listing.

/** Of a larger graph, only this many blocks around the chosen one are drawn, unless all are asked for. */
const NEARBY_BLOCKS = 40;
const BLOCK_LINES = 5;
const BLOCK_COLUMNS = 34;
const CHARACTER_WIDTH = 6.7;
const BLOCK_LINE_HEIGHT = 14;
/** Comments, aliases and memory flags, for which a block has no room. */
const CLUTTER = /  ;.*|v\d+ -> v\d+| (?:notrap|aligned|readonly|can_move|region\d+)\b/g;

function blocksNear(blocks, centre) {
  const neighbours = blocks.map(block => [...block.successors]);
  blocks.forEach((block, index) => block.successors.forEach(successor => neighbours[successor].push(index)));
  const near = new Set([centre]);
  for (const index of near) {
    // A few at a time, or one large switch would fill the picture.
    const most = index === centre ? NEARBY_BLOCKS / 2 : 4;
    for (const next of neighbours[index].filter(next => !near.has(next)).slice(0, most)) {
      if (near.size < NEARBY_BLOCKS) near.add(next);
    }
  }
  return [...near].sort((a, b) => a - b);
}

function edgePath({ from, path, back }) {
  if (!path) {
    const right = from.x + from.width / 2;
    return `M${right},${from.y + from.height - 6} C${right + 26},${from.y + from.height + 6} ` +
      `${right + 26},${from.y - 6} ${right + 1},${from.y + 6}`;
  }
  // An edge meets a block on the side that it comes from, and loops keep clear of the forward edges.
  const port = (node, other) => {
    const reach = node.width * 0.3;
    return node.x + Math.max(-reach, Math.min(reach, (other.x - node.x) / 4)) + (back ? node.width * 0.12 : 0);
  };
  const [top, bottom] = [path[0], path.at(-1)];
  const [first, last] = [port(top, path[1]), port(bottom, path.at(-2))];
  const bends = path.slice(1, -1).flatMap(bend => [[bend.x, bend.y], [bend.x, bend.floor]]);
  const points = [[first, top.y + top.height], [first, top.floor], ...bends, [last, bottom.y]];
  if (top.floor === top.y + top.height) points.shift();
  if (back) points.reverse();
  const curve = ([x, y], index) => {
    const [fromX, fromY] = points[index], half = (fromY + y) / 2;
    return `C${fromX},${half} ${x},${half} ${x},${y}`;
  };
  return `M${points[0]} ${points.slice(1).map(curve).join(' ')}`;
}

class Graph {
  /** `pane` shows the same listing, and follows the block that is clicked. */
  constructor(subject, listing, pane) {
    Object.assign(this, { subject, listing, pane, link: subject.link, centre: 0, scale: 1, nodes: [] });
    this.whole = listing.blocks.length <= 2 * NEARBY_BLOCKS;
    this.status = html('span', { class: 'status' });
    this.scroller = html('div', { class: 'scroller graph', onpointermove: event => this.drag(event) });
    const button = (text, title, onclick) => html('button', { title, onclick }, text);
    const toggle = event => {
      this.whole = !this.whole;
      event.target.textContent = this.whole ? 'nearby' : 'all';
      this.draw();
    };
    this.element = html('section', { class: 'pane wide' },
      html('h3', {}, 'Control flow', this.status,
        !this.whole && button('all', 'All blocks, or those near the chosen one', toggle),
        button('−', 'Zoom out', () => this.zoom(this.scale / 1.4)),
        button('+', 'Zoom in', () => this.zoom(this.scale * 1.4)),
        button('fit', 'Show the whole picture', () => this.fit())),
      this.scroller);
    this.link.views.push(this);
    this.draw();
  }

  draw() {
    const { blocks } = this.listing;
    const shown = this.whole ? blocks.map((_, index) => index) : blocksNear(blocks, this.centre);
    const nodes = new Map(shown.map(index => [index, this.node(index)]));
    const edges = [];
    for (const [index, from] of nodes) {
      const drawn = blocks[index].successors.filter(successor => nodes.has(successor));
      drawn.forEach(successor => edges.push({ from, to: nodes.get(successor) }));
      from.hidden = blocks[index].successors.length - drawn.length;
    }
    this.nodes = [...nodes.values()];
    this.size = layOut(this.nodes, edges);
    const arrow = { id: 'arrow', viewBox: '0 0 8 8', refX: 7, refY: 4, markerWidth: 6, orient: 'auto' };
    this.picture = svg('svg', { viewBox: `0 0 ${this.size.width} ${this.size.height}` },
      svg('marker', { ...arrow, markerHeight: 6 }, svg('path', { d: 'M0,0 L8,4 L0,8 z' })),
      edges.map(edge => svg('path', { class: classes('edge', edge.back && 'back'), d: edgePath(edge) })),
      this.nodes.map(node => (node.element = this.nodeElement(node))));
    this.scroller.replaceChildren(this.picture);
    this.status.textContent = `${this.whole ? '' : `${shown.length} of `}${counted(blocks.length, 'block')}`;
    this.zoom(this.scale);
    this.paint();
  }

  node(index) {
    const block = this.listing.blocks[index];
    const rows = this.pane.rows.slice(block.lines.start, block.lines.end);
    let text = rows.map(row => clip(row.text.replace(CLUTTER, '').trim(), BLOCK_COLUMNS)).filter(Boolean);
    if (text.length > BLOCK_LINES) {
      text = [...text.slice(0, BLOCK_LINES - 2), `… ${text.length - BLOCK_LINES + 1} more`, text.at(-1)];
    }
    const name = clip(block.name, BLOCK_COLUMNS) + (block.cold ? ' cold' : '');
    const width = Math.max(name.length, ...text.map(line => line.length)) * CHARACTER_WIDTH + 16;
    return { index, block, rows, name, text, width, height: (text.length + 1) * BLOCK_LINE_HEIGHT + 10 };
  }

  nodeElement(node) {
    const marks = node.rows.map(row => this.subject.markOf(this.listing, row));
    const attributes = {
      class: classes('block', node.block.cold && 'cold', ['fault', 'waiting'].find(mark => marks.includes(mark))),
      transform: `translate(${node.x - node.width / 2},${node.y})`,
      onclick: () => this.pick(node),
    };
    const line = (text, index) => svg('text', { x: 8, y: (index + 1) * BLOCK_LINE_HEIGHT + 2 }, text);
    return svg('g', attributes,
      svg('rect', { width: node.width, height: node.height, rx: 5 }),
      [node.name, ...node.text].map(line),
      node.hidden > 0 && svg('text', { class: 'more', x: 2, y: node.height + 12 }, `+${node.hidden} not drawn`));
  }

  pick(node) {
    this.link.chosen = node.rows.find(row => row.site !== null)?.site ?? null;
    this.pane.scrollTo(node.block.lines.start);
    this.centre = node.index;
    if (this.whole) this.paint();
    else this.draw();
  }

  paint() {
    for (const node of this.nodes) {
      const { hovered } = this.link;
      node.element.classList.toggle('hovered', hovered !== null && node.rows.some(row => row.site === hovered));
      node.element.classList.toggle('chosen', node.index === this.centre);
    }
  }

  reveal(site) {
    const { blocks, lines } = this.listing;
    const holds = ({ lines: { start, end } }) => lines.slice(start, end).some(line => line[0] === site);
    const holders = [...blocks.keys()].filter(index => holds(blocks[index]));
    this.centre = holders[Math.floor(holders.length / 2)] ?? this.centre;
    if (this.whole) this.zoom(this.scale);
    else this.draw();
  }

  zoom(scale) {
    this.scale = scale;
    this.picture.style.width = `${this.size.width * scale}px`;
    this.picture.style.height = `${this.size.height * scale}px`;
    const { x, y } = this.nodes.find(node => node.index === this.centre), { clientWidth, clientHeight } = this.scroller;
    this.scroller.scrollTo(x * scale - clientWidth / 2, y * scale - clientHeight * 0.4);
  }

  fit() {
    const { clientWidth, clientHeight } = this.scroller;
    this.zoom(Math.min(1, clientWidth / this.size.width, clientHeight / this.size.height));
  }

  drag(event) {
    if (event.buttons === 1) this.scroller.scrollBy(-event.movementX, -event.movementY);
  }
}

function graphTab(subject, chosen) {
  const listings = subject.listings.filter(listing => listing.blocks.length);
  if (!listings.length) return [empty('The dump has no code to draw a graph of.')];
  const listing = listings.find(listing => listing.name === chosen) ?? listings.at(-1);
  const choose = index => subject.go('graph', listings[index].name);
  const title = picker('Code', listings.map(listing => listing.name), listings.indexOf(listing), choose);
  const pane = new Pane(subject, title, listing);
  return [html('div', { class: 'panes' }, new Graph(subject, listing, pane).element, pane.element)];
}
