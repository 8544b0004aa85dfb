// Building blocks of the page. A string given as a child always becomes a text node, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

const classes = (...names) => names.filter(Boolean).join(' ');
const readData = id => JSON.parse(document.getElementById(id).textContent);
const count = number => number.toLocaleString('en');
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
const hex = (number, digits = 1) => number.toString(16).padStart(digits, '0');
const clip = (text, most) => (text.length > most ? text.slice(0, most - 1) + '…' : text);
const chip = (text, tone, title) => html('span', { class: classes('chip', tone), title }, text);
const empty = text => html('p', { class: 'empty' }, text);
const toolbar = (...children) => html('div', { class: 'toolbar' }, ...children);

function table(headings, rows) {
  const head = html('thead', {}, html('tr', {}, headings.map(heading => html('th', {}, heading))));
  return html('table', {}, head, html('tbody', {}, rows));
}

const tableRow = (attributes, ...cells) => html('tr', attributes, cells.map(cell => html('td', {}, cell)));

/** A drop-down list of `names`. `choose` gets an index. */
function picker(label, names, chosen, choose) {
  const options = names.map((name, index) => html('option', { selected: index === chosen }, name));
  return html('select', { 'aria-label': label, onchange: event => choose(event.target.selectedIndex) }, options);
}

/** A box that hides those of `elements` that lack the text typed into it. */
function filterBox(placeholder, elements) {
  const oninput = event => {
    const wanted = event.target.value.toLowerCase();
    for (const element of elements) element.hidden = !element.textContent.toLowerCase().includes(wanted);
  };
  return html('input', { type: 'search', placeholder, oninput });
}

/** How the re-run of a compilation went. */
function verdictChip(brief) {
  return chip(brief.result ?? 'not re-run', brief.faithful ? 'good' : brief.result ? 'bad' : 'warn', brief.detail);
}
