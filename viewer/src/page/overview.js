// What the page says as a whole: the top bar, the side bar and the overview.

import { bodyAddress, store, stored } from './address.js';
import { summary, timeline } from './data.js';
import {
  button,
  chip,
  count,
  dim,
  empty,
  hex,
  html,
  roughPercent,
  scrollingDocument,
  searchBox,
  shortPath,
  showOnly,
  table,
  tableRow,
} from './dom.js';

/** The side bar lists this many frames, and the overview all of them. */
const SIDE_FRAMES = 12;
/** In a narrower window the side bar starts folded. */
const ROOM_FOR_SIDE_BAR = 1200;

/** Where a frame's code is shown, if the page has it. @param {DumpedFrame} frame */
export const frameAddress = ({ body, site }) => (site === null ? null : bodyAddress(body, site));

/** @param {DumpedFrame} frame */
const frameTier = ({ kind, tier }) => (kind.startsWith(tier) ? kind : `${tier} ${kind}`);

/** @param {DumpedFrame} frame */
const frameName = ({ label, bci }) => (bci === null ? label : `${label} at ${bci}`);

/** @param {CompilationSummary} brief */
export function fate({ crashed, size }) {
  if (crashed) return `crashed in ${crashed}`;
  return size === null ? '' : `${count(size)} bytes`;
}

/** How the re-run of a compilation went. @param {CompilationSummary} brief */
export function verdictChip({ result, detail, faithful, hungAgain }) {
  if (result === null) return chip('not re-run', 'warn');
  if (hungAgain) return chip('hung again', 'good', detail);
  return chip(result, faithful ? 'good' : 'bad', detail);
}

/** @param {CompilationSummary} brief */
export function heatChip({ samples }) {
  return (
    samples > 0 &&
    chip(roughPercent(samples, summary.samples), 'hot', 'This body’s share of the run, estimated from samples')
  );
}

/** The hottest first, each with its index. */
const byHeat = () => [...summary.compilations.entries()].sort(([, a], [, b]) => b.samples - a.samples);

/** The headline leads to `origin`. @param {string} origin */
export function topBar(origin) {
  /** @param {boolean} isOpen */
  const open = isOpen => {
    document.body.classList.toggle('folded', !isOpen);
    fold.ariaExpanded = String(isOpen);
  };
  const fold = button('☰', 'Fold or unfold the side bar', () => {
    open(fold.ariaExpanded !== 'true');
    store('side bar', fold.ariaExpanded === 'true');
  });
  open(stored('side bar', innerWidth >= ROOM_FOR_SIDE_BAR));
  const [stop] = summary.stops;
  return [
    fold,
    html('span', { class: 'brand' }, 'Reprise'),
    timeline && html('a', { href: '#timeline', 'data-page': 'timeline' }, 'Timeline'),
    timeline && html('a', { href: '#guards', 'data-page': 'guards' }, 'Guards'),
    html('a', { href: '#overview', 'data-page': 'overview' }, 'Overview'),
    html(
      'h1',
      { class: stop?.faulted && 'faulted' },
      html('a', { href: origin }, stop?.headline ?? 'No event is recorded'),
    ),
    shortPath(summary.program),
  ];
}

/** @param {Attributes} attributes @param {string} name @param {Child[]} rest */
function sideEntry(attributes, name, ...rest) {
  return html('a', { class: 'entry', tabindex: -1, ...attributes }, html('b', {}, name), html('small', {}, rest));
}

export function sideBar() {
  const { frames = [], depth = 0 } = summary.stops[0] ?? {};
  const compilations = byHeat().map(([index, brief]) => {
    const isRemarkable = !summary.explored || !brief.faithful;
    const number = brief.body !== null && `body ${brief.body}, `;
    const attributes = { href: `#${index + 1}`, 'data-page': index + 1, title: brief.method };
    return sideEntry(
      attributes,
      brief.label,
      number,
      brief.kind,
      ' ',
      heatChip(brief),
      isRemarkable && verdictChip(brief),
    );
  });
  const filter = searchBox('filter the compilations', '', wanted => showOnly(compilations, wanted));
  return [
    frames.length > 0 && html('h2', {}, 'Stack'),
    frames
      .slice(0, SIDE_FRAMES)
      .map(frame => sideEntry({ href: frameAddress(frame), title: frame.method }, frameName(frame), frameTier(frame))),
    depth > SIDE_FRAMES &&
      html('a', { class: 'entry dim', href: '#overview', tabindex: -1 }, `and ${count(depth - SIDE_FRAMES)} more`),
    html('h2', {}, `Compilations (${count(compilations.length)})`),
    compilations.length > 8 && filter,
    compilations,
  ];
}

/** @param {[string, string][]} list */
function pairs(list) {
  const items = list.map(([name, value]) => html('div', {}, html('dt', {}, name), html('dd', {}, value)));
  return html('dl', {}, items);
}

/** @param {string} title @param {string[]} lines */
function codeSection(title, lines) {
  const rows = lines.map(line => html('div', { class: line.startsWith('=>') && 'fault' }, line));
  return lines.length > 0 && [html('h2', {}, title), html('pre', {}, rows)];
}

/** @param {Stop} stop */
function stopSections(stop) {
  const frames = stop.frames.map(frame =>
    tableRow(
      {},
      html('a', { href: frameAddress(frame), title: frame.method }, frameName(frame)),
      frameTier(frame),
      frame.source,
      frame.offset !== null && html('code', {}, `body ${frame.body} + 0x${hex(frame.offset)}`),
    ),
  );
  const part = stop.depth > frames.length && `: the innermost ${frames.length} of ${count(stop.depth)}`;
  return [
    html('h2', {}, stop.headline),
    pairs(stop.facts),
    stop.badReference && [html('h2', {}, 'Bad reference'), stop.badReference.lines.map(line => html('p', {}, line))],
    frames.length > 0 && [html('h2', {}, 'Stack', part), table(['Method', 'Frame', 'Source', 'Code'], frames)],
    codeSection('The VM’s own code at the PC', stop.nativeCode),
    codeSection(`Compiled code, from “${stop.bytecode}”`, stop.code),
    stop.registers.length > 0 && [html('h2', {}, 'Registers'), pairs(stop.registers)],
  ];
}

export function overview() {
  const rows = byHeat().map(([index, brief]) =>
    tableRow(
      {},
      brief.id,
      html('a', { href: `#${index + 1}`, title: brief.method }, brief.label),
      brief.body,
      brief.kind,
      [fate(brief), ' ', heatChip(brief)],
      [verdictChip(brief), ' ', dim(brief.detail)],
    ),
  );
  return scrollingDocument(
    summary.stops.map(stopSections),
    html('h2', {}, 'Compilations'),
    rows.length > 0
      ? table(['Request', 'Method', 'Body', 'Level', 'Original', 'Re-run'], rows)
      : empty('There are none.'),
    html('p', { class: 'dim' }, [summary.program, summary.time, summary.build].filter(Boolean).join(' · ')),
  );
}
