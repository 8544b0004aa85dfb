// A scrolling listing. Only the rows in view exist, so a method of any size opens at once.

/** As `--row` in the style sheet. */
const ROW_HEIGHT = 19;
const SPARE_ROWS = 12;
/** The rest of a longer line gets no colour. */
const COLOURED_LENGTH = 400;

/** For each language, a pattern whose groups are the kinds of token in `TOKEN_KINDS`. */
const TOKEN_KINDS = ['comment', 'label', 'opcode', 'number'];
const NUMBER = /((?<![\w.])-?(?:0x[\da-f_.p+-]+|\d[\d_.]*)\b)/.source;
const TOKENS = Object.fromEntries(Object.entries({
  bytecode: /(^;.*|^ +local .*)|(^\S+:$|\bL\d+\b|^method .*)|((?<=^  (?:[^=]+ = )?)[a-z][\w.]*(?= (?!=))|^  [a-z_]+$)/,
  ir: /(;.*)|(^method .*|(?<![\w.])b\d+(?![\w.]))|((?<=^  (?:[^=[]+ = )?)[a-z][\w.]*(?= (?!=))|^  [a-z_]+$)/,
  clif: /(;.*|^  v\d+ -> v\d+|notrap|aligned|region\d+)|(\bblock\d+)|((?<=^  (?:v[\dv, ]+ = )?)(?!v\d)[a-z][\w.]*)/,
  vcode: /(^ +\(.*|Inst \d+:)|(^[Bb]lock ?\d+|\blabel\d+)|((?<=^  (?:Inst \d+: )?)[a-z]\w*)/,
  assembly: /(^\..*)|((?<=^j\w+ )0x\w+)|(^[a-z]\w*)/,
  text: /(^;.*)|(^\S+:$)|(\binst\d+)/,
}).map(([language, pattern]) => [language, new RegExp(`${pattern.source}|${NUMBER}`, 'g')]));

function coloured(text, language) {
  const parts = [];
  let done = 0;
  for (const match of text.slice(0, COLOURED_LENGTH).matchAll(TOKENS[language])) {
    const kind = TOKEN_KINDS[match.slice(1).findIndex(group => group !== undefined)];
    parts.push(text.slice(done, match.index), html('span', { class: kind }, match[0]));
    done = match.index + match[0].length;
  }
  return [...parts, text.slice(done)];
}

/** The site under the pointer and the chosen one, which all the views of a compilation share. */
class Link {
  hovered = null;
  chosen = null;
  /** Each has `paint()` and `reveal(site)`. */
  views = [];

  hover(site) {
    if (site === this.hovered) return;
    this.hovered = site;
    this.views.forEach(view => view.paint());
  }

  choose(site, source) {
    this.chosen = site;
    for (const view of this.views) {
      if (view !== source && site !== null) view.reveal(site);
      view.paint();
    }
  }
}

const rowsOf = listing => listing.lines.map(([site, number, text]) => ({ site, number, text }));

class Pane {
  /** A row is `{site, number, text}`. In a comparison it also has a `change`, which is a class. */
  constructor(subject, title, listing, rows = rowsOf(listing)) {
    Object.assign(this, { subject, link: subject.link, drawn: new Map(), found: -1 });
    this.sheet = html('div', { class: 'sheet' });
    this.scroller = html('div', { class: 'scroller', tabindex: 0, onscroll: () => this.draw() }, this.sheet);
    this.scroller.addEventListener('mouseleave', () => this.link.hover(null));
    this.status = html('span', { class: 'status' });
    const onkeydown = event => event.key === 'Enter' && this.find(event.target, event.shiftKey ? -1 : 1);
    const search = html('input', { type: 'search', placeholder: 'find', 'aria-label': 'Find', onkeydown });
    this.element = html('section', { class: 'pane' }, html('h3', {}, title, this.status, search), this.scroller);
    new ResizeObserver(() => this.draw()).observe(this.scroller);
    this.link.views.push(this);
    this.show(listing, rows);
  }

  show(listing, rows = rowsOf(listing)) {
    Object.assign(this, { listing, rows, found: -1 });
    this.element.dataset.language = listing.language;
    this.sheet.style.height = `${rows.length * ROW_HEIGHT}px`;
    this.sheet.replaceChildren();
    this.drawn.clear();
    this.draw();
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

  rowElement(index) {
    const row = this.rows[index], { language } = this.listing;
    const number = row.number === null ? '' : language === 'assembly' ? hex(row.number) : row.number;
    const attributes = {
      class: classes('row', row.change, this.subject.markOf(this.listing, row)),
      style: `top: ${index * ROW_HEIGHT}px`,
      onmouseenter: () => this.link.hover(row.site),
      onclick: () => this.link.choose(row.site, this),
    };
    const site = row.site === null ? '' : hex(row.site, 4);
    const notes = language === 'bytecode' ? this.subject.notesAt(row.site) : [];
    return html('div', attributes,
      html('span', { class: 'site' }, site),
      html('span', { class: 'margin' }, number),
      html('code', {}, coloured(row.text, language)),
      notes.map(([text, tone]) => chip(clip(text, 120), tone)));
  }

  paint() {
    const { hovered, chosen } = this.link;
    for (const [index, element] of this.drawn) {
      const { site } = this.rows[index];
      element.classList.toggle('hovered', site !== null && site === hovered);
      element.classList.toggle('chosen', site !== null && site === chosen);
      element.classList.toggle('found', index === this.found);
    }
    const site = hovered ?? chosen;
    if (site !== this.tallied?.site || this.rows !== this.tallied.rows) {
      this.tallied = { site, rows: this.rows };
      const lines = site === null ? 0 : this.rows.reduce((sum, row) => sum + (row.site === site), 0);
      const linked = site !== null && this.rows.some(row => row.site !== null);
      this.status.textContent =
        linked ? `${counted(lines, 'line')} at @${hex(site, 4)}` : counted(this.listing.lines.length, 'line');
    }
  }

  scrollTo(index) {
    if (index < 0) return;
    this.scroller.scrollTop = index * ROW_HEIGHT - this.scroller.clientHeight * 0.4;
    this.draw();
  }

  /** Brings a site into view by its middle row, since the first is often a hoisted constant. Marked rows go first. */
  reveal(site) {
    const { rows, listing, subject } = this;
    // Installed code has marks but no sites.
    const own = row => row.site === site || listing.name === 'installed' && subject.markedSites.has(site);
    const all = [...rows.keys()].filter(index => own(rows[index]));
    const marked = all.filter(index => subject.markOf(listing, rows[index]));
    const best = marked.length ? marked : all;
    this.scrollTo(best[Math.floor(best.length / 2)] ?? -1);
  }

  find(box, step) {
    const wanted = box.value.toLowerCase().replace(/^@/, ''), { length } = this.rows;
    const matches = box.value.startsWith('@')
      ? row => row.site === parseInt(wanted, 16)
      : row => row.text.toLowerCase().includes(wanted);
    const from = this.found < 0 && step < 0 ? 0 : this.found;
    const order = Array.from({ length }, (_, tried) => (from + step * (tried + 1) + length) % length);
    this.found = order.find(index => matches(this.rows[index])) ?? -1;
    box.classList.toggle('missing', this.found < 0);
    this.scrollTo(this.found);
    this.paint();
  }
}
