// The tabs that are tables: decisions, the counts that they rest on, and the options behind them.

import { addressOf, amended, currentAddress, go, record } from './address.js';
import {
  button,
  chip,
  classes,
  clip,
  count,
  counted,
  dim,
  empty,
  hex,
  html,
  refill,
  scrollingDocument,
  searchBox,
  showOnly,
  table,
  tableRow,
  toolbar,
} from './dom.js';
import { describeWays } from './subject.js';

/** @import { Subject } from './subject.js' */

/** A reason that is not here speaks for itself. @type {Record<string, string | undefined>} */
const REASONS = {
  'opt-level': 'the option asks for it',
  'never-ran': 'the profile never saw it run',
  'common-target': 'this target gets many of the calls',
  'no-other-target': 'no other target was seen',
  tiny: 'the callee is tiny',
  'hot-site': 'the call runs often enough for the callee’s size',
  'over-limit': 'the limit on rewrites is used up',
  'smaller-than-guard': 'a guard would cost more than the code',
  'state-too-large': 'too many values are live for a guard',
  'rare-target': 'this target gets few of the calls',
  'targets-missed': 'the call had targets that the profile could not hold',
  'host-function': 'a host function has no bytecode',
  'not-recorded': 'the request does not hold the callee',
  'too-rare': 'it runs too rarely to pay for the rewrite',
  'too-recursive': 'the callee is already inlined here',
  'over-budget': 'the body has inlined enough',
};

const ROWS_AT_ONCE = 300;

/** The passes that go by the profile. */
const COUNTING_PASSES = new Set(['prune', 'guard-targets', 'inline', 'guard-divisors', 'move-away', 'order-blocks']);

/** A table that scrolls to its first chosen row. @param {Subject} subject @param {Child[]} children */
function tableDocument(subject, ...children) {
  const element = scrollingDocument(children);
  subject.views.push({ paint() {}, draw: () => element.querySelector('.chosen')?.scrollIntoView({ block: 'center' }) });
  return element;
}

/** A box whose text is part of the address. @param {string} label @param {(filter: string) => void} apply */
function filterBox(label, apply) {
  const first = currentAddress().query.filter ?? '';
  apply(first);
  return searchBox(label, first, filter => {
    apply(filter);
    record(amended({ filter }), false);
  });
}

/**
 * Of a long table, only the rows around the first chosen one are made, until all are asked for.
 * @template T @param {string[]} headings @param {T[]} items @param {(item: T) => boolean} isChosen @param {(item: T) => Child} row
 */
function longTable(headings, items, isChosen, row) {
  if (items.length <= ROWS_AT_ONCE || currentAddress().query.all) return table(headings, items.map(row));
  const start = Math.max(0, Math.min(items.findIndex(isChosen) - ROWS_AT_ONCE / 2, items.length - ROWS_AT_ONCE));
  const all = button('show all', 'Show all rows', () => go(amended({ all: 'true' })));
  const part = html(
    'p',
    {},
    dim(`Rows ${count(start + 1)} to ${count(start + ROWS_AT_ONCE)} of ${count(items.length)} `),
    all,
  );
  return [part, table(headings, items.slice(start, start + ROWS_AT_ONCE).map(row))];
}

/**
 * The sites whose counts tell how often this one ran: its own, or else those of the branches into its block.
 * @param {Subject} subject @param {number | null} site
 */
function countsBehind({ bytecode: { lines }, counts }, site) {
  if (site === null) return [];
  if (counts.has(site)) return [site];
  /** @param {Line} line */
  const isHeading = line => line[2].startsWith('method ');
  const position = lines.findIndex(line => line[0] === site);
  const first = lines.findLastIndex((line, index) => index < position && isHeading(line));
  const end = lines.findIndex((line, index) => index > position && isHeading(line));
  const own = lines.slice(first, end < 0 ? undefined : end);
  const branches = own.flatMap(([site, , text]) => (site !== null && counts.has(site) ? { site, text } : []));

  const found = [];
  for (const [other, , text] of lines.slice(first, position).reverse()) {
    const isBranch = /^ +br| (catch|else) /.test(text);
    if (other !== null && isBranch && counts.has(other)) return /^ +br /.test(text) ? found : [...found, other];
    if (other !== null && found.length > 0) break;
    if (other !== null || !text.endsWith(':')) continue;
    found.push(...branches.filter(branch => branch.text.split(/[ ,]+/).includes(text.slice(0, -1))).map(b => b.site));
  }
  return found;
}

/** Which copy of a method a site is in, where 0 is the body's own. @param {Subject} subject @param {number | null} [site] */
function copyNumber({ bytecode: { lines } }, site) {
  const position = lines.findIndex(line => line[0] !== null && line[0] === site);
  return lines.slice(0, position + 1).filter(([, , text]) => text.startsWith('method ')).length - 1;
}

/** The first site of each inlined copy, by the site of its call. @param {Subject} subject */
function copiesByCall({ bytecode }) {
  /** @type {Map<number, number>} */
  const copies = new Map();
  let call = null;
  for (const [site, , text] of bytecode.lines) {
    if (text.startsWith('; inlined at @')) call = Number.parseInt(text.split('@')[1], 16);
    if (call === null || site === null) continue;
    copies.set(call, site);
    call = null;
  }
  return copies;
}

/** @param {Subject} subject @param {Decision} decision @param {Map<number, number>} copies */
function decisionRow(subject, decision, copies) {
  const { site, number, pass, action, reason, facts } = decision;
  const [name] = decision.option.split('=');
  const value = subject.compilation.options.find(option => option.name === name)?.value;
  // A dump of version 1 does not give the value with the decision.
  const option = decision.option === name && value ? `${name}=${value}` : decision.option;
  const copy = pass === 'inline' && number !== null ? copies.get(site) : undefined;
  const isChosen = subject.chosen?.sites.has(site);
  return tableRow(
    { class: classes(number === null && 'declined', isChosen && 'chosen') },
    number === null ? chip('declined') : chip(`#${number}`, 'accent'),
    [html('b', {}, action), action !== pass && [' ', html('small', {}, pass)]],
    [subject.linkTo('code', site), ' ', decision.subject],
    [html('code', {}, reason), ' ', dim(REASONS[reason])],
    [
      facts.map(fact => `${fact.name}\u00a0${fact.estimated ? '≈' : ''}${count(fact.value)}`).join(', '),
      COUNTING_PASSES.has(pass) && subject.counts.size > 0 && [' ', subject.linkTo('profile', site, 'counts')],
      copy !== undefined && [' ', subject.linkTo('code', copy, 'callee')],
    ],
    html('a', { href: addressOf([subject.index + 1, 'options', name]) }, html('code', {}, option)),
  );
}

/** What the filter looks in. @param {Decision} decision */
function wordsOf({ number, action, pass, site, subject, reason, option }) {
  const words = [
    number === null ? 'declined' : `#${number}`,
    action,
    pass,
    `@${hex(site, 4)}`,
    subject,
    reason,
    option,
  ];
  return words.join(' ').toLowerCase();
}

/** @param {Subject} subject */
export function decisionsTab(subject) {
  const { decisions } = subject.compilation;
  if (subject.compilation.baseline) return [empty('The baseline compiler makes no optional rewrites.')];
  if (decisions.length === 0) return [empty('No decision is recorded for this compilation.')];
  const copies = copiesByCall(subject);
  const page = tableDocument(subject);
  /** @param {string} filter */
  const show = filter => {
    const fitting = decisions.filter(decision => wordsOf(decision).includes(filter.toLowerCase()));
    const headings = ['', 'Action', 'Where', 'Reason', 'Rests on', 'Option'];
    /** @param {Decision} decision */
    const isChosen = decision => subject.chosen?.sites.has(decision.site) === true;
    refill(
      page,
      longTable(headings, fitting, isChosen, decision => decisionRow(subject, decision, copies)),
    );
  };
  const made = decisions.filter(decision => decision.number !== null).length;
  const tally = `${count(made)} made, ${count(decisions.length - made)} declined. -O transform-limit=N keeps the first N. ≈ marks an estimate.`;
  return [toolbar(html('span', { class: 'grow' }, tally), filterBox('filter, as in “inline”', show)), page];
}

/** @param {Subject} subject */
export function profileTab(subject) {
  const profiles = subject.compilation.profiles.filter(({ calls, sites }) => calls > 0 || sites.length > 0);
  if (profiles.length === 0) return [empty('This compilation used no profile. Only hot bodies do.')];
  /** @param {Ways} ways */
  const total = ways => ways.reduce((sum, [, times]) => sum + times, 0);
  const most = [...subject.counts.values()].reduce((most, ways) => Math.max(most, total(ways)), 1);
  const chosen = countsBehind(subject, subject.chosen?.site ?? null);
  /** @param {number} site */
  const siteRow = site => {
    const ways = subject.counts.get(site) ?? [];
    const parts = ways.map(way => html('i', { title: describeWays([way]), style: `width: ${(100 * way[1]) / most}%` }));
    return tableRow(
      { class: chosen.includes(site) && 'chosen' },
      subject.linkTo('code', site),
      html('code', {}, clip(subject.instructions.get(site) ?? '', 40)),
      html('div', { class: 'bar' }, parts),
      describeWays(ways),
    );
  };
  // Code that no branch leads to runs once for each call.
  const chosenCalls = chosen.length === 0 && subject.compilation.profiles[copyNumber(subject, subject.chosen?.site)];
  const rows = profiles.map(profile => {
    const heading = html(
      'th',
      { colspan: 4, class: 'group' },
      profile.method,
      ' ',
      chip(counted(profile.calls, 'call')),
    );
    return [
      html('tr', { class: profile === chosenCalls && 'chosen' }, heading),
      profile.sites.map(([site]) => siteRow(site)),
    ];
  });
  const about = subject.brief.live
    ? 'The live counts that the re-run used, as they were at the time of the dump. The body was made from earlier ones.'
    : 'The counts as they were frozen into the request. An inlined copy has those of its method, for all callers.';
  return [toolbar(about), tableDocument(subject, table(['Site', 'Instruction', 'Runs', 'What it saw'], rows))];
}

/** @param {Setting} setting */
function optionFlags({ value, frozen, general, default: usual }) {
  return [
    usual !== null && value !== usual && [' ', chip(`default ${usual}`, 'warn')],
    value !== general && general !== usual && [' ', chip(`elsewhere ${general}`, 'warn')],
    value !== frozen && [' ', chip(`frozen as ${frozen}`, 'bad')],
  ];
}

/** @param {Subject} subject @param {string | undefined} chosen */
export function optionsTab(subject, chosen) {
  const { options, target } = subject.compilation;
  const rows = options.map(setting =>
    tableRow(
      { class: setting.name === chosen && 'chosen' },
      html('code', {}, setting.name),
      [html('code', {}, setting.value), optionFlags(setting)],
      dim(setting.meaning.replaceAll('`', '')),
    ),
  );
  const about = subject.brief.live
    ? 'The live options that the re-run used. Where the request had frozen another value, that is flagged.'
    : 'The options as they were frozen into the request. Those that are not the default are flagged.';
  return [
    toolbar(
      html('span', { class: 'grow' }, about),
      filterBox('filter', filter => showOnly(rows, filter)),
    ),
    tableDocument(
      subject,
      table(['Option', 'Value', 'Meaning'], rows),
      html('h2', {}, 'Target'),
      html('code', {}, target),
    ),
  ];
}
