// Shows what the address names: `#timeline`, `#guards`, `#overview`, or `#COMPILATION/TAB/DETAIL` as in `#1/passes/egraph`.

import { addressOf, currentAddress, followAddress, record } from './address.js';
import { moveWithArrows } from './arrow-keys.js';
import { codeTab } from './code.js';
import { compareTab, loadCounterpart, otherBodies } from './compare.js';
import { compilationOf, summary, timeline } from './data.js';
import { chip, hex, html, note, refill } from './dom.js';
import { graphTab } from './graph.js';
import { guardsPage, invalidation } from './guards.js';
import { mapsTab } from './maps.js';
import { fate, frameAddress, heatChip, overview, sideBar, topBar, verdictChip } from './overview.js';
import { passesTab } from './passes.js';
import { Subject } from './subject.js';
import { decisionsTab, optionsTab, profileTab } from './tables.js';
import { timelinePage } from './timeline.js';

/** @type {Map<string, (subject: Subject, detail: string | undefined, other: Subject | undefined) => Child>} */
const TABS = new Map();
TABS.set('code', codeTab);
TABS.set('passes', passesTab);
TABS.set('graph', graphTab);
TABS.set('maps', mapsTab);
TABS.set('decisions', decisionsTab);
TABS.set('profile', profileTab);
TABS.set('options', optionsTab);
TABS.set('compare', (subject, _, other) => compareTab(subject, other));

/** Only the overview lists more of what the dump lacks. */
const WARNINGS_SHOWN = 2;

const [header, side, main] = ['top', 'side', 'main'].map(
  id => /** @type {HTMLElement} */ (document.getElementById(id)),
);

/** The place that a bad reference leads to, the crashed compilation, or else the innermost compiled frame. */
function eventAddress() {
  const suspect = summary.stops[0]?.badReference?.suspects[0];
  const index = compilationOf(suspect?.body ?? null);
  if (suspect && index !== undefined) {
    const site = hex(suspect.site, 4);
    return suspect.slot === null ? addressOf([index + 1, 'code', site], {}) : addressOf([index + 1, 'maps'], { site });
  }
  const crashed = summary.compilations.findIndex(brief => brief.crashed);
  if (crashed >= 0) return `#${crashed + 1}`;
  return summary.stops[0]?.frames.map(frameAddress).find(Boolean) ?? '#overview';
}

/** What a reader must know of the re-run, since the listings are from it. @param {CompilationSummary} brief */
function rerunNote({ result, detail, faithful, hungAgain, live }) {
  if (result === null || faithful)
    return live && note('The listings are from a re-run with live options and profiles.');
  if (hungAgain) return note(`The re-run hung again, and was stopped: ${detail}.`);
  if (result === 'timeout') return note(`The re-run did not come to an end: ${detail ?? result}.`);
  const how = live ? ', with live options and profiles,' : '';
  return note(`The re-run${how} did not do what the original did: ${detail ?? result}.`);
}

/** @param {Subject} subject @param {string} name */
function hasTab(subject, name) {
  if (name === 'compare') return otherBodies(subject).length > 0;
  return name !== 'maps' || subject.compilation.maps !== null;
}

/** @param {Subject} subject @param {string} current */
function titleBar(subject, current) {
  const { brief } = subject;
  const names = [...TABS.keys()].filter(name => hasTab(subject, name));
  const tabs = names.map(name =>
    subject.link(name, undefined, { 'aria-current': name === current && 'page', 'data-focus': `tab ${name}` }, name),
  );
  return html(
    'div',
    { class: 'title' },
    html('h2', { title: brief.method }, brief.label),
    chip(brief.body === null ? brief.kind : `body ${brief.body}, ${brief.kind}`),
    subject.compilation.baseline && chip('baseline compiler'),
    chip(fate(brief)),
    heatChip(brief),
    invalidation(brief.body) && chip('became invalid', 'bad'),
    verdictChip(brief),
    html('nav', { class: 'tabs' }, tabs),
  );
}

/** @param {number} index */
async function prepareCompilation(index) {
  const { path, query } = currentAddress();
  const subject = await Subject.load(index);
  const { brief } = subject;
  const usualTab = brief.crashed && subject.listings.length > 1 ? 'passes' : 'code';
  const tab = TABS.has(path[1]) ? path[1] : usualTab;
  const other = tab === 'compare' ? await loadCounterpart(subject, path[2]) : undefined;
  return () => {
    if (tab !== path[1]) record(addressOf([index + 1, tab], query), false);
    subject.begin(tab === 'code' ? path[2] : query.site, query.line);
    const isExplained = tab === 'code' && subject.marks.isInjected;
    refill(
      main,
      titleBar(subject, tab),
      warnings(WARNINGS_SHOWN),
      brief.injected.length > 0 &&
        !isExplained &&
        note(`Injected into this compilation: ${brief.injected.join(', ')}.`),
      subject.marks.suspects.length > 0 && note(`Bad reference: ${summary.stops[0].badReference?.lines.join('; ')}.`),
      rerunNote(brief),
      subject.compilation.notes.map(note),
      TABS.get(tab)?.(subject, path[2], other),
    );
    // The views have their sizes only now that they are in the document.
    for (const view of [...subject.views, ...(other?.views ?? [])]) view.draw?.();
    subject.reveal();
    for (const view of subject.views) view.opened?.();
  };
}

/** @param {number} most */
function warnings(most) {
  const rest = summary.warnings.length - most;
  return [
    summary.warnings.slice(0, most).map(warning => note(`${warning[0].toUpperCase()}${warning.slice(1)}.`)),
    rest > 0 && note(`The overview has ${rest} more.`),
  ];
}

function showTimeline() {
  if (!timeline) return showOverview();
  const { elements, draw } = timelinePage(timeline);
  refill(main, warnings(WARNINGS_SHOWN), elements);
  draw();
}

function showOverview() {
  const page = overview();
  page.prepend(html('div', {}, warnings(Infinity)));
  refill(main, page);
}

function showGuards() {
  if (!timeline) return showOverview();
  refill(main, warnings(WARNINGS_SHOWN), guardsPage());
}

const PAGES = new Map([
  ['timeline', showTimeline],
  ['guards', showGuards],
]);

async function prepare() {
  const [page] = currentAddress().path;
  const index = Number(page) - 1;
  let show = PAGES.get(page) ?? showOverview;
  if (index in summary.compilations) show = await prepareCompilation(index);
  return () => {
    show();
    for (const link of document.querySelectorAll('[data-page]')) {
      link.ariaCurrent = link.getAttribute('data-page') === page ? 'page' : null;
    }
  };
}

document.title = `${(summary.explored ? summary.program : summary.stops[0]?.headline) ?? 'jitdump'} · Reprise`;
refill(header, topBar(eventAddress()));
refill(side, sideBar());
moveWithArrows(side, '.entry');
addEventListener('keydown', event => {
  const isTyping = event.target instanceof Element && event.target.matches('input, select');
  if (isTyping || event.altKey || event.ctrlKey || event.metaKey) return;
  for (const element of main.querySelectorAll('button')) if (element.dataset.key === event.key) element.click();
});
followAddress(summary.explored ? '#timeline' : eventAddress(), prepare);
