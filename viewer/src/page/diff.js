// Two listings side by side, with what differs.

import { button, counted, dim, key } from './dom.js';
import { rowsOf } from './subject.js';

/** @import { Pane } from './pane.js' */
/** @import { Subject } from './subject.js' */

/** @type {Row} */
const GAP = { site: null, number: null, text: '', change: 'gap' };

/**
 * The rows of two listings, with gaps so that those that correspond stand side by side, and where each change begins.
 * @param {Listing} before @param {Listing} after @param {Edit[]} edits
 */
export function alignedRows(before, after, edits) {
  const sides = [before, after].map((listing, side) => {
    const change = side === 0 ? 'removed' : 'added';
    const source = rowsOf(listing);
    /** @type {Row[]} */
    const rows = [];
    let next = 0;
    for (const [kept, ...changed] of edits) {
      for (let row = 0; row < kept; row++) rows.push(source[next++]);
      for (let row = 0; row < Math.max(...changed); row++) {
        rows.push(row < changed[side] ? { ...source[next++], change } : GAP);
      }
    }
    return rows;
  });
  const changes = [...sides[0].keys()].filter(index => sides[0][index].change && !sides[0][index - 1]?.change);
  return { sides, changes };
}

/** Scrolls to the change that is nearest to what is chosen, unless one is in view. @param {Pane[]} panes @param {number[]} changes */
function showNearestChange(panes, changes) {
  const lead = panes.findLast(pane => pane.cursor >= 0) ?? panes[0];
  if (changes.length > 0 && !changes.some(index => lead.isInView(index))) {
    const [nearest] = changes.toSorted((a, b) => Math.abs(a - lead.cursor) - Math.abs(b - lead.cursor));
    lead.scrollTo(nearest);
    panes[0].cursor = nearest;
  }
  for (const pane of panes) pane.scroller.scrollTop = lead.scroller.scrollTop;
}

/**
 * Makes two panes scroll as one, and open on a change. Returns buttons that go from change to change.
 * @param {Subject} subject @param {Pane[]} panes @param {number[]} changes
 */
export function tieTogether(subject, panes, changes) {
  subject.views.push({ paint() {}, opened: () => showNearestChange(panes, changes) });
  for (const [side, { scroller }] of panes.entries()) {
    scroller.addEventListener('scroll', () => {
      panes[1 - side].scroller.scrollTop = scroller.scrollTop;
    });
  }
  /** @param {number} way */
  const jump = way => {
    panes[0].step(changes, way);
    panes[1].scrollTo(panes[0].cursor);
  };
  if (changes.length === 0) return [dim('no change')];
  return [
    dim(counted(changes.length, 'change')),
    button('previous (p)', 'Previous change', () => jump(-1), { 'data-key': 'p' }),
    button('next (n)', 'Next change', () => jump(1), { 'data-key': 'n' }),
  ];
}

/** @param {string} removed @param {string} added */
export const changeKeys = (removed, added) => [key('removed', `− ${removed}`), key('added', `+ ${added}`)];
