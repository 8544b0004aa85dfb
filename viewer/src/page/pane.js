// A scrolling listing. Only the rows in view exist, so a method of any size opens at once.

import { coloured } from './colours.js';
import { summary } from './data.js';
import { button, chip, classes, clip, count, counted, hex, html, percent } from './dom.js';
import { choiceOf, rowsOf } from './subject.js';

/** @import { Subject } from './subject.js' */

/** As `--row` in the style sheet. */
const ROW_HEIGHT = 19;
const SPARE_ROWS = 12;
/** A row that is nearer than this to the edge of its pane is scrolled to when it is chosen elsewhere. */
const CONTEXT_ROWS = 2;
const LONGEST_REMARK = 120;
const SIGNS = { removed: '−', added: '+', gap: '' };

/** Whether the row is part of the choice. @param {Row} row @param {Choice | null} choice */
function isOf(row, choice) {
  if (!choice) return false;
  if (!row.line) return row.site !== null && choice.sites.has(row.site);
  return choice.site === null ? row.line === choice.line : row.line.own.has(choice.site);
}

/** Whether the row is a call that the chosen site is inlined at. @param {Row} row @param {Choice | null} choice */
function isCallerOf(row, choice) {
  return typeof choice?.site === 'number' && row.line?.sites.has(choice.site) === true && !isOf(row, choice);
}

export class Pane {
  /**
   * `name` tells it from the other panes of its tab.
   * @param {Subject} subject @param {string} name @param {Child} title @param {Listing} listing @param {Row[]} rows
   */
  constructor(subject, name, title, listing, rows = rowsOf(listing)) {
    this.subject = subject;
    this.listing = listing;
    this.rows = rows;
    /** @type {Map<number, HTMLElement>} */
    this.drawn = new Map();
    /** The row that the arrow keys go on from. */
    this.cursor = -1;
    /** The rows that have the text in the find box. @type {number[]} */
    this.matches = [];
    this.isMatch = new Set(this.matches);
    /** The rows of what is chosen. @type {{choice: Choice | null, rows: number[]} | null} */
    this.tally = null;
    this.hottest = 0;
    this.isComparison = false;
    /** How many of the rows are lines of the listing. */
    this.total = 0;

    this.sheet = html('div', { class: 'sheet' });
    const names = { 'aria-label': name, 'data-keep': `pane ${name}`, 'data-focus': `pane ${name}` };
    this.scroller = html('div', { class: 'scroller', role: 'group', tabindex: 0, ...names }, this.sheet);
    this.scroller.addEventListener('scroll', () => this.draw());
    this.scroller.addEventListener('mouseleave', () => subject.hover(null));
    this.scroller.addEventListener('keydown', event => this.pressed(event));
    new ResizeObserver(() => this.draw()).observe(this.scroller);

    this.status = button('', `Go to the next chosen line of ${name}`, () => this.step(this.chosenRows(), 1));
    this.status.className = 'status';
    this.found = html('output', { class: 'found-count' });
    const box = { type: 'search', placeholder: 'find', 'aria-label': `Find in ${name}`, 'data-keep': `find ${name}` };
    this.findBox = html('input', { ...box, oninput: () => this.find() });
    this.findBox.addEventListener('keydown', event => {
      if (event.key === 'Enter') this.step(this.matches, event.shiftKey ? -1 : 1);
    });
    const heading = html('h3', {}, title, this.status, this.found, this.findBox);
    this.element = html('section', { class: 'pane', 'data-name': name }, heading, this.scroller);
    subject.views.push(this);
    this.show(listing, rows);
  }

  /** @param {Listing} listing @param {Row[]} rows */
  show(listing, rows = rowsOf(listing)) {
    this.listing = listing;
    this.rows = rows;
    this.tally = null;
    this.isComparison = rows.some(row => row.change);
    this.total = rows.filter(row => row.change !== 'gap' && !row.isHeading).length;
    this.hottest = rows.reduce((most, row) => Math.max(most, this.subject.heatOf(listing, row)), 0);
    const widest = rows.reduce((most, row) => Math.max(most, this.margin(row).length), 0);
    this.element.dataset.language = listing.language;
    this.element.style.setProperty('--margin', `${widest}ch`);
    this.element.style.setProperty('--site', rows.some(row => row.site !== null) ? '5ch' : '0');
    this.sheet.style.height = `${rows.length * ROW_HEIGHT}px`;
    this.sheet.replaceChildren();
    this.drawn.clear();
    this.find();
  }

  /** @param {Row} row */
  margin({ number }) {
    if (number === null) return '';
    return this.listing.language === 'assembly' ? hex(number) : String(number);
  }

  draw() {
    const { scrollTop, clientHeight } = this.scroller;
    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const end = Math.min(this.rows.length, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS);
    for (const [index, element] of this.drawn) {
      if (index < first || index >= end) {
        element.remove();
        this.drawn.delete(index);
      }
    }
    // Rows stay in order in the document, so that selecting and copying them works.
    for (let index = end - 1; index >= first; index--) {
      if (this.drawn.has(index)) continue;
      this.drawn.set(index, this.sheet.insertBefore(this.rowElement(index), this.drawn.get(index + 1) ?? null));
    }
    this.paint();
  }

  /** @param {number} index */
  rowElement(index) {
    const { subject, listing } = this;
    const row = this.rows[index];
    const choice = choiceOf(row);
    const attributes = {
      class: classes('row', row.change, subject.marks.of(listing, row), row.isHeading && 'heading', choice && 'linked'),
      style: `top: ${index * ROW_HEIGHT}px`,
      onmousemove: () => subject.hover(choice),
      onclick: () => this.pick(index, true),
    };
    return html(
      'div',
      attributes,
      this.isComparison && html('span', { class: 'sign' }, row.change && SIGNS[row.change]),
      this.hottest > 0 && this.heatCell(row),
      html('span', { class: 'site' }, row.site !== null && hex(row.site, 4)),
      html('span', { class: 'margin' }, this.margin(row)),
      html('code', {}, row.isHeading ? row.text : coloured(row.text, listing.language)),
      subject.remarksOn(listing, row).map(([text, tone]) => chip(clip(text, LONGEST_REMARK), tone)),
    );
  }

  /** @param {Row} row */
  heatCell(row) {
    const samples = this.subject.heatOf(this.listing, row);
    if (samples === 0) return html('span', { class: 'heat' });
    const style = `--share: ${(100 * samples) / this.hottest}%`;
    return html('span', { class: 'heat', style, title: counted(samples, 'sample') }, percent(samples, summary.samples));
  }

  chosenRows() {
    const choice = this.subject.chosen;
    if (this.tally?.choice !== choice) {
      this.tally = { choice, rows: [...this.rows.keys()].filter(index => isOf(this.rows[index], choice)) };
    }
    return this.tally.rows;
  }

  paint() {
    const { hovered, chosen } = this.subject;
    for (const [index, element] of this.drawn) {
      const row = this.rows[index];
      element.classList.toggle('hovered', isOf(row, hovered));
      element.classList.toggle('chosen', isOf(row, chosen));
      element.classList.toggle('caller', isCallerOf(row, chosen));
      element.classList.toggle('match', this.isMatch.has(index));
      element.classList.toggle('cursor', index === this.cursor);
    }
    const chosenRows = this.chosenRows().length;
    const { total } = this;
    this.status.textContent = chosen ? `${count(chosenRows)} of ${counted(total, 'line')}` : counted(total, 'line');
    this.status.disabled = chosenRows === 0;
    const position = this.matches.indexOf(this.cursor) + 1;
    this.found.value =
      this.findBox.value && `${position > 0 ? `${count(position)}/` : ''}${count(this.matches.length)}`;
  }

  /** @param {number} index @param {boolean} isStep */
  pick(index, isStep) {
    const choice = choiceOf(this.rows[index]);
    this.cursor = index;
    if (choice) this.subject.choose(choice, this, isStep);
    else this.paint();
  }

  /** The arrow keys choose the next line that is linked. @param {KeyboardEvent} event */
  pressed(event) {
    const way = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!way) return;
    const start = this.isInView(this.cursor) ? this.cursor : Math.ceil(this.scroller.scrollTop / ROW_HEIGHT) - way;
    for (let index = start + way; index in this.rows; index += way) {
      if (!choiceOf(this.rows[index])) continue;
      event.preventDefault();
      this.pick(index, false);
      if (!this.isInView(index)) this.scrollTo(index);
      return;
    }
  }

  /** @param {number} index */
  isInView(index) {
    const top = index * ROW_HEIGHT - this.scroller.scrollTop;
    return top >= 0 && top + ROW_HEIGHT <= this.scroller.clientHeight;
  }

  /** @param {number} index */
  scrollTo(index) {
    this.cursor = index;
    this.scroller.scrollTop = index * ROW_HEIGHT - this.scroller.clientHeight * 0.4;
    this.draw();
  }

  /** Goes to the next of these rows, or to the one before, and round at the end. @param {number[]} indices @param {number} way */
  step(indices, way) {
    const after = indices.find(index => index > this.cursor) ?? indices[0];
    const before = indices.findLast(index => index < this.cursor) ?? indices.at(-1);
    const next = way > 0 ? after : before;
    if (next !== undefined) this.scrollTo(next);
  }

  /** Brings the choice into view: a suspected or marked row, or else the middle one, since the first is often a hoisted constant. @param {Choice} choice */
  reveal(choice) {
    const { rows, listing, subject } = this;
    // Installed code has marks but no sites, and so may a prologue.
    const { sites, guessedSites } = subject.marks;
    const isMarked = listing === subject.ran && (listing.name === 'installed' ? sites : guessedSites).has(choice.site);
    const all = isMarked ? [...rows.keys()].filter(index => subject.marks.of(listing, rows[index])) : this.chosenRows();
    const faults = all.filter(index => subject.marks.of(listing, rows[index]) === 'fault');
    const marked = all.filter(index => subject.marks.of(listing, rows[index]));
    const suspected = all.filter(index => subject.marks.suspicions(listing, rows[index]).length > 0);
    const best = [suspected, faults, marked, all].find(indices => indices.length > 0);
    if (!best) return;
    const index = best[Math.floor((best.length - 1) / 2)];
    if (this.isInView(index - CONTEXT_ROWS) && this.isInView(index + CONTEXT_ROWS)) this.cursor = index;
    else this.scrollTo(index);
  }

  /** Looks in all that a row shows. `@1f` finds a site alone. */
  find() {
    const wanted = this.findBox.value.trim().toLowerCase();
    const site = wanted.startsWith('@') ? Number.parseInt(wanted.slice(1), 16) : null;
    /** @param {Row} row */
    const fits = row => {
      if (site !== null) return row.site === site || row.line?.own.has(site);
      const remarks = this.subject.remarksOn(this.listing, row).map(([text]) => text);
      const margin = this.listing.language === 'assembly' ? `0x${this.margin(row)}` : this.margin(row);
      return [margin, row.text.trim(), ...remarks].join(' ').toLowerCase().includes(wanted);
    };
    this.matches = wanted ? [...this.rows.keys()].filter(index => fits(this.rows[index])) : [];
    this.isMatch = new Set(this.matches);
    this.findBox.classList.toggle('missing', wanted !== '' && this.matches.length === 0);
    this.cursor = -1;
    this.step(this.matches, 1);
    this.draw();
  }
}
