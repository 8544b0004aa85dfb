// The address names the view, as in `#1/code/000d?ir=inline`, so a link, a reload and Back all lead to it.
//
// What no link needs, such as how far each pane is scrolled, is remembered for each entry of the browser's history.
// An element takes part by its `data-keep` name, and keeps the focus from view to view by its `data-focus` name.

import { compilationOf } from './data.js';
import { hex } from './dom.js';

/** @typedef {Record<string, string | number | null | undefined>} Query */
/** @typedef {Record<string, {top: number, left: number, value?: string}>} Memory */

/** A browser may deny a local file its storage, and then there is only this. @type {Map<string, string>} */
const unstored = new Map();

/** @param {string} name @param {unknown} value */
export function store(name, value) {
  unstored.set(name, JSON.stringify(value));
  try {
    sessionStorage.setItem(name, JSON.stringify(value));
  } catch {
    // It lasts until a reload all the same.
  }
}

/** @template T @param {string} name @param {T} otherwise @returns {T} */
export function stored(name, otherwise) {
  try {
    return JSON.parse(unstored.get(name) ?? sessionStorage.getItem(name) ?? 'null') ?? otherwise;
  } catch {
    return otherwise;
  }
}

/** @param {(string | number | null | undefined)[]} path @param {Query} query */
export function addressOf(path, query = {}) {
  const pairs = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== null && value !== undefined && value !== '') pairs.set(name, String(value));
  }
  const parts = path.filter(part => part !== null && part !== undefined);
  return `#${parts.join('/')}${pairs.size > 0 ? `?${pairs}` : ''}`;
}

export function currentAddress() {
  const [path, pairs] = location.hash.slice(1).split('?');
  return { path: path.split('/'), query: Object.fromEntries(new URLSearchParams(pairs)) };
}

/** Where a body's code is shown, if the page has it. @param {number | null} body @param {number | null} [site] */
export function bodyAddress(body, site = null) {
  const index = compilationOf(body);
  return index === undefined ? null : addressOf([index + 1, 'code', site === null ? null : hex(site, 4)]);
}

const keptElements = () => /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('[data-keep]'));

/** The entry of the history that is on the screen. */
let shownEntry = '';
/** How many views have been asked for. One that takes long to load gives way to a later one. */
let visits = 0;
/** @type {() => Promise<() => void>} */
let prepareView;

const newEntry = () => `view ${Date.now()} ${Math.random()}`;

function remember() {
  /** @type {Memory} */
  const memory = {};
  for (const element of keptElements()) {
    const value = element instanceof HTMLInputElement ? element.value : undefined;
    memory[String(element.dataset.keep)] = { top: element.scrollTop, left: element.scrollLeft, value };
  }
  if (shownEntry) store(shownEntry, memory);
}

function recall() {
  const memory = stored(shownEntry, /** @type {Memory} */ ({}));
  // Text in a box may scroll a pane or hide rows, so it comes first.
  for (const element of keptElements()) {
    const value = memory[String(element.dataset.keep)]?.value;
    if (element instanceof HTMLInputElement && value !== undefined && value !== element.value) {
      element.value = value;
      element.dispatchEvent(new Event('input'));
    }
  }
  for (const element of keptElements()) {
    const place = memory[String(element.dataset.keep)];
    if (place) element.scrollTo(place.left, place.top);
  }
}

/** Gives the focus to what has taken the place of the element that had it. @param {Element | null} old */
function keepFocus(old) {
  if (!(old instanceof HTMLElement) || old.isConnected) return;
  const candidates = /** @type {HTMLElement[]} */ ([...document.querySelectorAll('main [data-focus]:not(:disabled)')]);
  const same = candidates.find(element => element.dataset.focus === old.dataset.focus);
  (same ?? candidates.find(element => element.matches('div')))?.focus({ preventScroll: true });
}

async function showCurrent() {
  const visit = ++visits;
  document.body.ariaBusy = 'true';
  if (!history.state?.entry) history.replaceState({ entry: newEntry() }, '');
  const show = await prepareView();
  if (visit !== visits) return;
  remember();
  const focused = document.activeElement;
  shownEntry = history.state.entry;
  show();
  recall();
  keepFocus(focused);
  document.body.ariaBusy = 'false';
}

/** Shows a view afresh, even if it is the present one. @param {string} address */
export function go(address) {
  if (address === location.hash) history.replaceState({ entry: newEntry() }, '', address);
  else history.pushState({ entry: newEntry() }, '', address);
  showCurrent();
}

/**
 * The view has changed itself. Back returns to how it was if this `isStep`.
 * @param {string} address @param {boolean} isStep
 */
export function record(address, isStep) {
  if (address === location.hash) return;
  if (isStep) {
    remember();
    shownEntry = newEntry();
    history.pushState({ entry: shownEntry }, '', address);
  } else {
    history.replaceState(history.state, '', address);
  }
}

/** The present address with other values. @param {Query} changes */
export function amended(changes) {
  const { path, query } = currentAddress();
  return addressOf(path, { ...query, ...changes });
}

/**
 * `prepare` loads what the address names, and returns the function that shows it.
 * @param {string} firstAddress @param {() => Promise<() => void>} prepare
 */
export function followAddress(firstAddress, prepare) {
  prepareView = prepare;
  if (!location.hash) history.replaceState(history.state, '', firstAddress);
  addEventListener('popstate', showCurrent);
  addEventListener('pagehide', remember);
  addEventListener('click', event => {
    const address = event.target instanceof Element && event.target.closest('a')?.getAttribute('href');
    if (!address || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(address);
  });
  showCurrent();
}
