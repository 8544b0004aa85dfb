// Two bodies of one method, side by side. They number their sites, values and blocks differently, so those numbers
// do not count as differences.

import { currentAddress, go } from './address.js';
import { fates, summary } from './data.js';
import { alignedRows, changeKeys, tieTogether } from './diff.js';
import { count, counted, dim, empty, html, picker, roughPercent, toolbar } from './dom.js';
import { editsBetween } from './edits.js';
import { guardLink, guardsOf, invalidation } from './guards.js';
import { Pane } from './pane.js';
import { split } from './split.js';
import { plainListing, Subject } from './subject.js';

const REGISTER = /\b(r\d+[bwd]?|[re]?[a-d]x|[a-d]l|[re]?[sd]il?|[xy]mm\d+)\b/g;

/** @typedef {{listing: (subject: Subject) => Listing | undefined, essence: (text: string) => string}} Aspect */

/** What can be compared, and the part of a line that must differ. @type {Record<string, Aspect>} */
const ASPECTS = {
  IR: {
    listing: subject => subject.listings.findLast(listing => listing.language === 'ir'),
    essence: text => text.replace(/ {2};.*/, '').replace(/\.\d+\b|(?<=\b[bv])\d+\b/g, ''),
  },
  assembly: {
    listing: subject => subject.ran,
    essence: text => text.replace(/^(j\w+|\.case.*) 0x\w+|\[0x\w+\]/, '$1').replace(REGISTER, 'r'),
  },
  decisions: { listing: decisionsListing, essence: text => text.replace(/^#\d+/, '') },
  bytecode: { listing: subject => subject.bytecode, essence: text => text.replace(/@\w+/, '') },
};

/** @param {Subject} subject @returns {Listing} */
function decisionsListing({ compilation }) {
  /** @type {Line[]} */
  const lines = compilation.decisions.map(({ site, number, action, subject, reason }) => {
    return [site, null, `${number === null ? 'declined' : `#${number}`} ${action} ${subject}: ${reason}`];
  });
  return plainListing('decisions', 'text', lines);
}

/** The indices of the method's other compilations. @param {Subject} subject */
export function otherBodies({ index, brief }) {
  const all = summary.compilations;
  return [...all.keys()].filter(other => other !== index && all[other].method === brief.method);
}

/** A compilation that crashed has no number, and is the latest. @param {number} index */
const bodyNumber = index => summary.compilations[index].body ?? Number.MAX_SAFE_INTEGER;

/** `body 2 (hot, OSR at 1)` @param {CompilationSummary} brief */
const nameOfBody = ({ body, kind }) => `${body === null ? 'crashed' : `body ${body}`} (${kind})`;

/** @param {CompilationSummary} brief */
function titleOfSide(brief) {
  const size = brief.size === null ? '' : ` · ${count(brief.size)} bytes`;
  const heat = brief.samples > 0 ? ` · ${roughPercent(brief.samples, summary.samples)}` : '';
  return html('span', { class: 'name' }, nameOfBody(brief), dim(size + heat));
}

/** The one that the address names, or else the body before this one, of the same kind if there is one. @param {Subject} subject @param {string | undefined} chosen */
export function loadCounterpart(subject, chosen) {
  const others = otherBodies(subject);
  const alike = others.filter(other => summary.compilations[other].kind === subject.brief.kind);
  const likeliest = alike.length > 0 ? alike : others;
  const earlier = likeliest.findLast(other => bodyNumber(other) < bodyNumber(subject.index));
  const index = others.find(other => other + 1 === Number(chosen)) ?? earlier ?? likeliest[0];
  return index === undefined ? undefined : Subject.load(index);
}

/** @param {CompilationSummary} brief */
const entrance = ({ osr }) => (osr === null ? 'by calls' : `at the loop at ${osr}`);

/** Why a body was given up, if it was. @param {CompilationSummary} brief @returns {Child} */
function whyReplaced({ body, level, kind }) {
  const successor = body === null ? undefined : fates.successors[body];
  const invalid = invalidation(body);
  if (invalid) {
    const [worst] = guardsOf(body);
    const failed = `Body ${body} became invalid after ${counted(invalid.failures, 'failed guard')}`;
    return [
      successor === undefined ? `${failed}.` : `${failed}, and body ${successor} replaced it.`,
      worst && [
        ' The guard of ',
        guardLink(worst),
        ` failed most, ${counted(worst.failures, 'time')}: it ${worst.causes[0][0]}.`,
      ],
    ];
  }
  if (successor === undefined) return `Body ${body} was not replaced.`;
  const replaced = `Body ${successor} replaced body ${body}`;
  if (level === 'profiling') return `${replaced}, which was baseline code: the method had run enough to be optimised.`;
  if (kind.includes('AOT')) return `${replaced}, which came from the AOT cache and could be improved.`;
  return `${replaced}. The log no longer says why.`;
}

/** @param {CompilationSummary} earlier @param {CompilationSummary} later */
function succession(earlier, later) {
  const apart = ` The earlier is entered ${entrance(earlier)} and the later ${entrance(later)}, so neither replaces the other.`;
  return html('p', { class: 'succession' }, whyReplaced(earlier), earlier.osr !== later.osr && apart);
}

/** @param {Subject} subject @param {Subject | undefined} other */
export function compareTab(subject, other) {
  if (!other) return [empty(`The page has no other body of ${subject.brief.label}.`)];
  other.begin(undefined);
  const pair = [subject, other].sort((a, b) => bodyNumber(a.index) - bodyNumber(b.index));
  const offered = Object.keys(ASPECTS).filter(name => pair.every(side => ASPECTS[name].listing(side)));
  const shown = offered.find(name => name === currentAddress().query.show) ?? offered[0];
  const { listing, essence } = ASPECTS[shown];

  const listings = pair.flatMap(side => listing(side) ?? []);
  const [before, after] = listings.map(({ lines }) => lines.map(([, , text]) => essence(text)));
  const edits = editsBetween(before, after);
  const aligned = edits && alignedRows(listings[0], listings[1], edits);
  const panes = pair.map((side, position) => {
    const name = position === 0 ? 'earlier' : 'later';
    return new Pane(side, name, titleOfSide(side.brief), listings[position], aligned?.sides[position]);
  });

  const others = otherBodies(subject);
  const names = others.map(index => nameOfBody(summary.compilations[index]));
  /** @param {number} index @param {string} show */
  const compare = (index, show) => go(subject.address('compare', index + 1, { show }));
  const elements = panes.map(pane => pane.element);
  return [
    toolbar(
      'Compare the',
      picker('What to compare', offered, offered.indexOf(shown), index => compare(other.index, offered[index])),
      'with that of',
      picker('Other body', names, others.indexOf(other.index), index => compare(others[index], shown)),
      html('span', { class: 'grow' }),
      aligned ? tieTogether(subject, panes, aligned.changes) : dim('They differ too much to be lined up.'),
    ),
    pair[0].brief.body !== null && succession(pair[0].brief, pair[1].brief),
    split('across', 'compare', elements),
    html(
      'footer',
      {},
      changeKeys('only in the earlier body', 'only in the later one'),
      'Other numbers for values, blocks, registers and addresses do not count.',
    ),
  ];
}
