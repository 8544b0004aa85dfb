// Building blocks of the page. A string given as a child always becomes a text node, never markup.

const LONGEST_PATH = 32;

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) {
    for (const each of child) append(parent, each);
  } else if (child !== null && child !== undefined && child !== false) {
    parent.append(typeof child === 'number' ? String(child) : child);
  }
}

/**
 * An attribute such as `onclick` is a listener, and one that is `false` or `null` is left out.
 * @template {Element} E
 * @param {E} element @param {Attributes} attributes @param {Child} children
 */
export function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') {
      element.addEventListener(name.slice('on'.length), /** @type {EventListener} */ (value));
    } else if (value !== null && value !== undefined && value !== false) {
      element.setAttribute(name, String(value));
    }
  }
  append(element, children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes} attributes @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag @param {Attributes} attributes @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** @param {Element} element @param {Child[]} children */
export function refill(element, ...children) {
  element.replaceChildren();
  append(element, children);
}

/** @param {(string | false | null | undefined)[]} names */
export const classes = (...names) => names.filter(Boolean).join(' ');

/** @param {number} number */
export const count = number => number.toLocaleString('en');

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;

/** @param {number} number */
export const hex = (number, digits = 1) => number.toString(16).padStart(digits, '0');

/** @param {string} text @param {number} most */
export const clip = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  const share = (100 * part) / whole;
  if (part > 0 && share < 0.05) return '<.1%';
  return `${share.toFixed(share < 9.95 ? 1 : 0)}%`;
}

/** A share of the samples, which only estimates that of the time. @param {number} part @param {number} whole */
export const roughPercent = (part, whole) => percent(part, whole).replace(/^\d/, '≈$&');

/** @param {Child} text @param {string} [tone] @param {string | null} [title] */
export const chip = (text, tone, title) => html('span', { class: classes('chip', tone), title }, text);

/** @param {Child} text */
export const dim = text => html('span', { class: 'dim' }, text);

/** A long path by its last part. @param {string} path */
export const clipPath = path =>
  path.length > LONGEST_PATH ? `…${path.slice(Math.max(0, path.lastIndexOf('/')))}` : path;

/** @param {string | null} path */
export const shortPath = path => html('span', { class: 'dim', title: path }, path && clipPath(path));

/** @param {string} text */
export const empty = text => html('p', { class: 'empty' }, text);

/** @param {Child} text */
export const note = text => html('p', { class: 'note' }, text);

/** @param {Child[]} children */
export const toolbar = (...children) => html('div', { class: 'toolbar' }, children);

/** One entry of a key to the colours. @param {string} look @param {string} meaning */
export const key = (look, meaning) => html('span', { class: `key ${look}` }, meaning);

/** @param {Child} text @param {string} title @param {() => void} onclick @param {Attributes} [more] */
export function button(text, title, onclick, more) {
  return html('button', { type: 'button', title, onclick, 'data-focus': title, ...more }, text);
}

/** The part of a tab that scrolls as a whole. @param {Child[]} children */
export function scrollingDocument(...children) {
  return html('div', { class: 'document', tabindex: 0, 'data-keep': 'document', 'data-focus': 'document' }, children);
}

/** @param {string[]} headings @param {Child} rows */
export function table(headings, rows) {
  const cells = headings.map(heading => html('th', {}, heading));
  return html('table', {}, html('thead', {}, html('tr', {}, cells)), html('tbody', {}, rows));
}

/** @param {Attributes} attributes @param {Child[]} cells */
export function tableRow(attributes, ...cells) {
  const elements = cells.map(cell => html('td', {}, cell));
  return html('tr', attributes, elements);
}

/**
 * A drop-down list.
 * @param {string} label @param {string[]} names @param {number} chosen @param {(index: number) => void} choose
 */
export function picker(label, names, chosen, choose) {
  const options = names.map((name, index) => html('option', { selected: index === chosen }, name));
  const list = html('select', { 'aria-label': label, 'data-focus': label }, options);
  list.addEventListener('change', () => choose(list.selectedIndex));
  return list;
}

/** @param {string} label @param {string} value @param {(text: string) => void} changed */
export function searchBox(label, value, changed) {
  const box = html('input', { type: 'search', placeholder: label, 'aria-label': label, 'data-focus': label, value });
  box.addEventListener('input', () => changed(box.value));
  return box;
}

/** Hides those that lack the text. @param {HTMLElement[]} elements @param {string} wanted */
export function showOnly(elements, wanted) {
  for (const element of elements) {
    element.hidden = !`${element.textContent} ${element.title}`.toLowerCase().includes(wanted.toLowerCase());
  }
}
