// The control-flow graph of a listing.

import { amended, currentAddress, go, record } from './address.js';
import { markKeys } from './code.js';
import { button, classes, clip, counted, empty, html, key, picker, svg } from './dom.js';
import { Arrow, Box, layOut } from './layout.js';
import { Pane } from './pane.js';
import { split } from './split.js';
import { siteChoice } from './subject.js';

/** @import { Subject } from './subject.js' */

/** Of a larger graph, only this many blocks around the chosen one are drawn, unless all are asked for. */
const NEARBY_BLOCKS = 40;
const BLOCK_LINES = 5;
const BLOCK_COLUMNS = 34;
const CHARACTER_WIDTH = 6.7;
const BLOCK_LINE_HEIGHT = 14;
const ZOOM_STEP = 1.4;
/** Comments, aliases and memory flags, for which a block has no room. */
const CLUTTER = / {2};.*|v\d+ -> v\d+| (?:notrap|aligned|readonly|can_move|region\d+)\b/g;

/** @param {Block[]} blocks @param {number} centre */
function blocksNear(blocks, centre) {
  const neighbours = blocks.map(block => [...block.successors]);
  for (const [index, block] of blocks.entries()) {
    for (const successor of block.successors) neighbours[successor].push(index);
  }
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

/** @param {Arrow} edge */
function edgePath({ from, path, back }) {
  if (path.length === 0) {
    const right = from.x + from.width / 2;
    const bottom = from.y + from.height;
    return `M${right},${bottom - 6} C${right + 26},${bottom + 6} ${right + 26},${from.y - 6} ${right + 1},${from.y + 6}`;
  }
  // An edge meets a block on the side that it comes from, and loops keep clear of the forward edges.
  /** @param {Box} node @param {Box} other */
  const port = (node, other) => {
    const reach = node.width * 0.3;
    return node.x + Math.max(-reach, Math.min(reach, (other.x - node.x) / 4)) + (back ? node.width * 0.12 : 0);
  };
  const top = path[0];
  const bottom = path[path.length - 1];
  const start = port(top, path[1]);
  const points = [[start, top.y + top.height]];
  if (top.floor > top.y + top.height) points.push([start, top.floor]);
  for (const bend of path.slice(1, -1)) points.push([bend.x, bend.y], [bend.x, bend.floor]);
  points.push([port(bottom, path[path.length - 2]), bottom.y]);
  if (back) points.reverse();
  const curves = points.slice(1).map(([x, y], index) => {
    const [fromX, fromY] = points[index];
    return `C${fromX},${(fromY + y) / 2} ${x},${(fromY + y) / 2} ${x},${y}`;
  });
  return `M${points[0]} ${curves.join(' ')}`;
}

class BlockBox extends Box {
  /** @param {Block} block @param {Row[]} rows */
  constructor(block, rows) {
    let text = rows.map(row => clip(row.text.replace(CLUTTER, '').trim(), BLOCK_COLUMNS)).filter(Boolean);
    if (text.length > BLOCK_LINES) {
      text = [...text.slice(0, BLOCK_LINES - 2), `… ${text.length - BLOCK_LINES + 1} more`, ...text.slice(-1)];
    }
    text.unshift(clip(block.name, BLOCK_COLUMNS) + (block.cold ? ' cold' : ''));
    super(Math.max(...text.map(line => line.length)) * CHARACTER_WIDTH + 16, text.length * BLOCK_LINE_HEIGHT + 10);
    this.block = block;
    this.rows = rows;
    this.text = text;
    this.element = svg('g');
  }
}

class Graph {
  /** `pane` shows the same listing, and follows the block that is chosen. @param {Subject} subject @param {Pane} pane */
  constructor(subject, pane) {
    const { query } = currentAddress();
    this.subject = subject;
    this.pane = pane;
    this.blocks = pane.listing.blocks;
    /** The block that the address names. It counts for more than the site, which several blocks may have. */
    this.named = this.blocks.findIndex(block => block.name === query.block);
    this.centre = Math.max(0, this.named);
    this.scale = Number(query.zoom) > 0 ? Number(query.zoom) : 1;
    /** By the block's index. @type {Map<number, BlockBox>} */
    this.boxes = new Map();
    this.size = { width: 0, height: 0 };
    this.picture = svg('svg');
    const isSmall = this.blocks.length <= 2 * NEARBY_BLOCKS;
    this.isWhole = isSmall || query.all === 'true';

    this.status = html('span', { class: 'status' });
    const names = { 'aria-label': 'Control flow', 'data-keep': 'graph', 'data-focus': 'graph' };
    this.scroller = html('div', { class: 'scroller graph', role: 'group', tabindex: 0, ...names });
    this.scroller.addEventListener('pointermove', event => {
      if (event.buttons === 1) this.scroller.scrollBy(-event.movementX, -event.movementY);
    });
    this.scroller.addEventListener('keydown', event => this.pressed(event));
    const toggle = () => go(amended({ all: this.isWhole ? null : 'true' }));
    const heading = html(
      'h3',
      {},
      'Control flow',
      this.status,
      !isSmall && button(this.isWhole ? 'nearby' : 'all', 'All blocks, or those near the chosen one', toggle),
      button('−', 'Zoom out', () => this.zoom(this.scale / ZOOM_STEP)),
      button('+', 'Zoom in', () => this.zoom(this.scale * ZOOM_STEP)),
      button('fit', 'Show the whole picture', () => this.fit()),
    );
    this.element = html('section', { class: 'pane' }, heading, this.scroller);
    subject.views.push(this);
  }

  draw() {
    const { blocks } = this;
    const shown = this.isWhole ? [...blocks.keys()] : blocksNear(blocks, this.centre);
    this.boxes = new Map(shown.map(index => [index, new BlockBox(blocks[index], this.rowsOfBlock(index))]));
    const edges = [];
    for (const from of this.boxes.values()) {
      for (const to of from.block.successors.flatMap(index => this.boxes.get(index) ?? [])) {
        edges.push(new Arrow(from, to));
      }
    }
    this.size = layOut([...this.boxes.values()], edges);
    for (const [index, box] of this.boxes) box.element = this.blockElement(index, box);
    const head = { id: 'arrow', viewBox: '0 0 8 8', refX: 7, refY: 4, markerWidth: 6, markerHeight: 6, orient: 'auto' };
    this.picture = svg(
      'svg',
      { viewBox: `0 0 ${this.size.width} ${this.size.height}` },
      svg('marker', head, svg('path', { d: 'M0,0 L8,4 L0,8 z' })),
      edges.map(edge => svg('path', { class: classes('edge', edge.back && 'back'), d: edgePath(edge) })),
      [...this.boxes.values()].map(box => box.element),
    );
    this.scroller.replaceChildren(this.picture);
    this.status.textContent = `${this.isWhole ? '' : `${shown.length} of `}${counted(blocks.length, 'block')}`;
    this.showCentre();
    this.paint();
  }

  /** @param {number} index */
  rowsOfBlock(index) {
    const { start, end } = this.blocks[index].lines;
    return this.pane.rows.slice(start, end);
  }

  /** @param {number} index @param {BlockBox} box */
  blockElement(index, box) {
    const marks = box.rows.map(row => this.subject.marks.of(this.pane.listing, row));
    const mark = /** @type {Mark[]} */ (['fault', 'fault-site', 'waiting']).find(mark => marks.includes(mark));
    const attributes = {
      class: classes('block', box.block.cold && 'cold', mark),
      transform: `translate(${box.x - box.width / 2},${box.y})`,
      onclick: () => this.pick(index, true),
    };
    const undrawn = box.block.successors.length - box.out.length;
    return svg(
      'g',
      attributes,
      svg('rect', { width: box.width, height: box.height, rx: 5 }),
      box.text.map((text, line) => svg('text', { x: 8, y: (line + 1) * BLOCK_LINE_HEIGHT + 2 }, text)),
      undrawn > 0 && svg('text', { class: 'more', x: 2, y: box.height + 12 }, `+${undrawn} not drawn`),
    );
  }

  /** @param {number} index @param {boolean} isStep */
  pick(index, isStep) {
    const site = this.rowsOfBlock(index).find(row => row.site !== null)?.site ?? null;
    this.centre = index;
    this.subject.choose(siteChoice(site), this, isStep, { block: this.blocks[index].name });
    this.pane.scrollTo(this.blocks[index].lines.start);
    if (!this.isWhole) this.draw();
  }

  /** ↓ and ↑ follow an edge, and → and ← go through the blocks in the order of the listing. @param {KeyboardEvent} event */
  pressed(event) {
    /** @type {Record<string, number | undefined>} */
    const targets = {
      ArrowDown: this.blocks[this.centre].successors.find(index => index > this.centre),
      ArrowUp: this.blocks.findIndex(block => block.successors.includes(this.centre)),
      ArrowRight: this.centre + 1,
      ArrowLeft: this.centre - 1,
    };
    const target = targets[event.key];
    if (target === undefined || !(target in this.blocks)) return;
    event.preventDefault();
    this.pick(target, false);
    this.showCentre();
  }

  paint() {
    const { hovered } = this.subject;
    for (const [index, { element, rows }] of this.boxes) {
      const isHovered = rows.some(row => row.site !== null && hovered?.sites.has(row.site));
      element.classList.toggle('hovered', isHovered);
      element.classList.toggle('chosen', index === this.centre);
    }
  }

  reveal() {
    if (this.named >= 0) return;
    const { cursor } = this.pane;
    const holder = this.blocks.findIndex(({ lines }) => lines.start <= cursor && cursor < lines.end);
    if (holder < 0) return;
    record(amended({ block: this.blocks[holder].name }), false);
    if (holder === this.centre) return;
    this.centre = holder;
    if (this.isWhole) this.showCentre();
    else this.draw();
  }

  opened() {
    if (this.named < 0) return;
    const { start, end } = this.blocks[this.named].lines;
    this.pane.scrollTo(this.pane.chosenRows().find(index => start <= index && index < end) ?? start);
    this.named = -1;
  }

  showCentre() {
    const { scale, scroller } = this;
    this.picture.style.width = `${this.size.width * scale}px`;
    this.picture.style.height = `${this.size.height * scale}px`;
    const box = this.boxes.get(this.centre);
    if (box) scroller.scrollTo(box.x * scale - scroller.clientWidth / 2, box.y * scale - scroller.clientHeight * 0.4);
  }

  /** @param {number} scale */
  zoom(scale) {
    this.scale = scale;
    record(amended({ zoom: scale.toPrecision(3) }), false);
    this.showCentre();
  }

  fit() {
    const { clientWidth, clientHeight } = this.scroller;
    this.zoom(Math.min(1, clientWidth / this.size.width, clientHeight / this.size.height));
  }
}

/** @param {Subject} subject @param {string | undefined} chosen */
export function graphTab(subject, chosen) {
  const listings = subject.listings.filter(listing => listing.blocks.length > 0);
  if (listings.length === 0) return [empty('The dump has no code to draw a graph of.')];
  const listing =
    listings.find(listing => listing.name === chosen) ??
    listings.findLast(listing => listing.language === 'ir') ??
    listings[listings.length - 1];
  const names = listings.map(listing => listing.name);
  // A block keeps its name from pass to pass.
  const title = picker('Code', names, listings.indexOf(listing), index =>
    go(subject.address('graph', names[index], { block: currentAddress().query.block })),
  );
  const pane = new Pane(subject, 'listing', title, listing);
  return [
    split('across', 'graph', [new Graph(subject, pane).element, pane.element], [3, 2]),
    html(
      'footer',
      {},
      key('edge', 'edge'),
      key('back', 'back edge of a loop'),
      key('cold', 'cold block'),
      markKeys(subject),
      'The arrow keys go from block to block.',
    ),
  ];
}
