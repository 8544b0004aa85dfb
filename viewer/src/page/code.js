// The Code tab: source, bytecode, IR and assembly, linked by their sites.

import { amended, currentAddress, go, record, store, stored } from './address.js';
import { summary } from './data.js';
import { button, chip, counted, dim, hex, html, key, note, picker, refill, roughPercent } from './dom.js';
import { Pane } from './pane.js';
import { split } from './split.js';
import { describeWays, plainListing, rowsOf, Subject, siteChoice } from './subject.js';

/** Panes stand side by side if each can be this wide, and otherwise two above one another. */
const WIDE_ENOUGH = 440;
/** With fewer samples in a body, its heat is mostly chance. */
const ENOUGH_SAMPLES = 30;

/** @param {Subject} subject */
function irPane(subject) {
  const irs = subject.listings.filter(listing => ['ir', 'clif'].includes(listing.language) && !listing.unchanged);
  if (irs.length === 0) return null;
  const shown =
    irs.find(listing => listing.name === currentAddress().query.ir) ??
    irs.findLast(listing => listing.language === 'ir') ??
    irs.findLast(listing => listing.name !== 'crashed-clif') ??
    irs[0];
  const names = irs.map(listing => listing.name);
  const passes = picker('Pass', names, irs.indexOf(shown), index => {
    record(amended({ ir: names[index] }), true);
    pane.show(irs[index]);
    subject.reveal();
  });
  const pane = new Pane(subject, 'IR', ['IR after ', passes], shown);
  return pane;
}

/** Puts a row on top for the samples that no other has. @param {Subject} subject @param {Listing} listing @param {Row[]} rows @returns {Row[]} */
function withUnlinkedHeat(subject, listing, rows) {
  const samples = rows.reduce((rest, row) => rest - subject.heatOf(listing, row), subject.brief.samples);
  if (samples === 0) return rows;
  return [{ site: null, number: null, text: 'machine code that has no line here', isHeading: true, samples }, ...rows];
}

/** The panes that this compilation can have, by name. @param {Subject} subject */
function codePanes(subject) {
  const { source, bytecode, ran } = subject;
  const text = plainListing('source', 'source', []);
  const panes = [
    source.rows.length > 0 && new Pane(subject, 'Source', 'Source', text, withUnlinkedHeat(subject, text, source.rows)),
    new Pane(subject, 'Bytecode', 'Bytecode', bytecode, withUnlinkedHeat(subject, bytecode, rowsOf(bytecode))),
    irPane(subject),
    ran && new Pane(subject, 'Assembly', ran.name === 'installed' ? 'Installed code' : 'Assembly', ran),
  ];
  return new Map(panes.flatMap(pane => (pane ? [[String(pane.element.dataset.name), pane.element]] : [])));
}

/** @param {HTMLElement[]} panes */
function arrange(panes) {
  const width = document.querySelector('main')?.clientWidth ?? 0;
  if (panes.length <= 2 || width / panes.length >= WIDE_ENOUGH) return split('across', 'code', panes);
  const left = split('down', 'code left', panes.slice(0, 2));
  const right = split('down', 'code right', panes.slice(2));
  return split('across', 'code', [left, right]);
}

/** All that is known of the choice, in full, since a pane may have no room for it. @param {Subject} subject */
function aboutChoice(subject) {
  const { chosen, source } = subject;
  if (!chosen) return [dim('Click a line, or choose one with ↑ and ↓, to find it in every pane.')];
  const samples = subject.heatOfSites(chosen.sites);
  const heat = samples > 0 && chip(`${roughPercent(samples, summary.samples)} of the run`, 'hot');
  if (chosen.site === null) {
    const machine = subject.ran?.lines.filter(([site]) => site !== null && chosen.sites.has(site)).length ?? 0;
    const sizes = `${counted(chosen.sites.size, 'bytecode instruction')} and ${counted(machine, 'machine instruction')}`;
    return [html('span', {}, `This line has ${sizes} here, with what is inlined at it.`), heat];
  }
  const { site } = chosen;
  const ways = subject.counts.get(site);
  const failures = subject.failures.get(site);
  const places = source.placesOf(site).map(place => source.describe(place));
  const rewrites = (subject.rewrites.get(site) ?? []).map(({ number, action, reason }) =>
    subject.linkTo('decisions', site, chip(`#${number} ${action}: ${reason}`, 'accent')),
  );
  return [
    html('code', {}, `@${hex(site, 4)} ${subject.instructions.get(site) ?? ''}`),
    heat,
    rewrites,
    failures && chip(`its guard failed ${counted(failures, 'time')}`, 'bad'),
    ways &&
      subject.linkTo('profile', site, chip(describeWays(ways) + (subject.isInlined(site) ? ', for all callers' : ''))),
    places.length > 0 && dim(`in ${places.join(', inlined in ')}`),
  ];
}

/** @param {Subject} subject */
export function markKeys({ marks }) {
  return [
    marks.has('fault') && key('fault', marks.isInjected ? 'the fault, in injected code' : 'the fault'),
    marks.has('fault') && key('fault-site', 'the rest of its site'),
    marks.has('waiting') && key('waiting', 'a frame on the stack'),
    key('chosen', 'chosen'),
  ];
}

/** @param {Subject} subject */
function doubtfulNote({ source }) {
  const names = source.namesOf('doubtful');
  const toggle = () => {
    store('doubtful source', !source.showsDoubtful);
    Subject.loaded.clear();
    go(location.hash);
  };
  return (
    names.length > 0 &&
    note([
      `${names.join(', ')} may have changed since the program was built, so the lines may be wrong. `,
      'A build with -gdwarf-5 has checksums that tell. ',
      button(source.showsDoubtful ? 'hide' : 'show anyway', 'Show or hide source that may have changed', toggle),
    ])
  );
}

/** @param {Subject} subject */
function codeNotes(subject) {
  const { source, marks } = subject;
  const missing = source.missingFile();
  const changed = source.namesOf('changed');
  return [
    marks.isInjected &&
      note('The fault is in code that --crash-in put before this instruction, and not in the program.'),
    missing && note(`${missing} was not found when this page was made. --source DIR names a folder to take it from.`),
    changed.length > 0 &&
      note(
        `${changed.join(', ')} has changed since the program was built, and is left out. --source DIR names a folder with the old text.`,
      ),
    doubtfulNote(subject),
    marks.guessedSites.size > 0 &&
      note('A frame is in code that comes from no one line, such as the prologue. Only the assembly has it marked.'),
  ];
}

/** @param {Subject} subject */
export function codeTab(subject) {
  subject.chosen ??= siteChoice(subject.mainSite());
  const panes = codePanes(subject);
  const hidden = stored('hidden panes', /** @type {string[]} */ ([]));
  const wanted = [...panes.keys()].filter(name => !hidden.includes(name));
  const shown = wanted.length > 0 ? wanted : [...panes.keys()];
  const toggles = [...panes.keys()].map(name => {
    const isShown = shown.includes(name);
    const toggle = () => {
      store('hidden panes', isShown ? [...hidden, name] : hidden.filter(other => other !== name));
      go(location.hash);
    };
    const state = { 'aria-pressed': String(isShown), disabled: isShown && shown.length === 1 };
    return button(name, `Show or hide ${name}`, toggle, state);
  });

  const details = html('div', { class: 'details', 'aria-live': 'polite' });
  /** @type {Choice | null | undefined} */
  let described;
  const paint = () => {
    if (described !== subject.chosen) refill(details, aboutChoice(subject));
    described = subject.chosen;
  };
  subject.views.push({ paint });

  const { samples } = subject.brief;
  const doubt = samples < ENOUGH_SAMPLES ? ', too few to go by' : '';
  const heatKey =
    samples > 0 && key('heat', `share of the run, estimated from ${counted(samples, 'sample')} here${doubt}`);
  return [
    codeNotes(subject),
    arrange(shown.flatMap(name => panes.get(name) ?? [])),
    details,
    html('footer', {}, markKeys(subject), heatKey, html('span', { class: 'toggles' }, toggles)),
  ];
}
