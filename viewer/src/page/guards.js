// The Guards page: the guards that failed, by how often, and the bodies that became invalid.

import { addressOf, bodyAddress } from './address.js';
import { compilationOf, fates, summary, timeline } from './data.js';
import { chip, count, counted, dim, empty, html, note, scrollingDocument, shortPath, table, tableRow } from './dom.js';
import { showTime } from './scale.js';

/** Of the cases or callees that a guard met, only the commonest are named. */
const CAUSES_SHOWN = 3;

/** The one that failed most comes first. @param {number | null} body */
export const guardsOf = body => fates.guards.filter(guard => guard.body === body);

/** @param {number | null} body */
export const invalidation = body => fates.invalid.find(invalid => invalid.body === body);

/** @param {FailedGuard} guard */
export const guardLink = ({ body, site, place }) => html('a', { href: bodyAddress(body, site) }, place);

/** With what the page knows of it. @param {number} body */
function bodyLink(body) {
  const brief = summary.compilations[compilationOf(body) ?? -1];
  return [html('a', { href: bodyAddress(body) }, `body ${body}`), brief && dim(` (${brief.kind})`)];
}

/** @param {FailedGuard} guard */
function causeList({ causes }) {
  const lines = causes.slice(0, CAUSES_SHOWN).map(([words, times]) => {
    return html('div', {}, words, causes.length > 1 && dim(` (${count(times)})`));
  });
  return [lines, causes.length > CAUSES_SHOWN && dim(`and ${count(causes.length - CAUSES_SHOWN)} more`)];
}

/** @param {FailedGuard} guard */
function guardRow(guard) {
  const { body, failures, first, last } = guard;
  const owner = summary.compilations[compilationOf(body) ?? -1];
  return tableRow(
    {},
    count(failures),
    guardLink(guard),
    causeList(guard),
    [
      html('a', { href: bodyAddress(body), title: owner?.method }, `body ${body}`, owner && ` of ${owner.label}`),
      invalidation(body) && [' ', chip('invalid', 'bad')],
    ],
    dim([showTime(first, 0.1), failures > 1 && ` to ${showTime(last, 0.1)}`]),
    shortPath(guard.source),
  );
}

/** Where a body is shown beside the first after it that is no baseline body, or else the last. @param {number} body */
function comparisonAddress(body) {
  let later;
  // Numbers rise along the chain, unless the dump is damaged.
  for (let old = body; fates.successors[old] > old; old = fates.successors[old]) {
    later = compilationOf(fates.successors[old]) ?? later;
    if (later !== undefined && summary.compilations[later].level !== 'profiling') break;
  }
  const earlier = compilationOf(body);
  return earlier === undefined || later === undefined ? null : addressOf([earlier + 1, 'compare', later + 1]);
}

/** @param {InvalidBody} invalid */
function invalidRow({ body, method, time, failures }) {
  const [worst] = guardsOf(body);
  const successor = fates.successors[body];
  const comparison = comparisonAddress(body);
  return tableRow(
    {},
    showTime(time, 0.1),
    method,
    bodyLink(body),
    count(failures),
    worst && [guardLink(worst), dim(` (${count(worst.failures)})`)],
    successor === undefined ? dim('none') : bodyLink(successor),
    comparison && html('a', { href: comparison }, 'compare'),
  );
}

export function guardsPage() {
  const { guards, invalid } = fates;
  const failures = guards.reduce((sum, guard) => sum + guard.failures, 0);
  const missing = timeline?.missing ?? 0;
  const guardHeadings = ['Failures', 'Guard', 'What it met', 'In', 'When', 'Source'];
  const invalidHeadings = ['When', 'Method', 'Body', 'After failures', 'Worst guard', 'Replaced by', ''];
  const page = scrollingDocument(
    html('h2', {}, 'Guards that failed ', dim(`${counted(failures, 'time')}, at ${counted(guards.length, 'site')}`)),
    html(
      'div',
      { class: 'guards' },
      guards.length > 0 ? table(guardHeadings, guards.map(guardRow)) : empty('None did.'),
    ),
    html('h2', {}, 'Bodies that became invalid ', dim(count(invalid.length))),
    html(
      'div',
      { class: 'invalid' },
      invalid.length > 0 ? table(invalidHeadings, invalid.map(invalidRow)) : empty('None did.'),
    ),
  );
  const lost = `The log has lost ${counted(missing, 'earlier event')}, so these counts may be too low. -O log-size=N keeps more.`;
  return [missing > 0 && note(lost), page];
}
