// A method's lane of the timeline. Bodies that it has at the same time go in rows of their own, each with its own
// flags above it and its own samples below.

import { bodyAddress } from './address.js';
import { summary } from './data.js';
import { classes, html, svg } from './dom.js';
import { flags } from './flags.js';
import { showTime } from './scale.js';

/** @import { Scale } from './scale.js' */

/** In pixels. An old body runs on a little after the next has come, which is not worth a row. */
const SLIGHT_OVERLAP = 3;

/** @param {number} place */
export const across = place => `${(100 * place).toFixed(3)}%`;

/**
 * A bar that leads to its body.
 * @param {Scale} scale @param {{from: number, to: number, tier: string, body: number | null}} what
 * @param {string} text @param {Attributes} attributes
 */
export function bar(scale, { from, to, tier, body }, text, attributes) {
  const left = scale.place(from);
  const style = `left: ${across(left)}; width: ${across(scale.place(to) - left)}`;
  return html(
    'a',
    { class: 'span', 'data-tier': tier, style, href: bodyAddress(body), tabindex: -1, ...attributes },
    text,
  );
}

/** Why a body is not drawn as code that ran, if it is not. @param {Stretch} stretch */
export function idleness({ ran }) {
  if (ran === 'never') return 'never entered';
  return ran === 'unknown' && summary.samples > 0 ? 'no samples' : null;
}

/** @param {Lane} lane @param {Stretch} stretch @param {Scale} scale */
function stretchBar(lane, stretch, scale) {
  const { tier, body, osr, from } = stretch;
  const idle = idleness(stretch);
  const words = [body === null ? 'interpreted' : `${tier} body ${body}`, osr !== null && `OSR at ${osr}`, idle];
  const text = words.filter(Boolean).join(', ');
  const title = `${lane.label}: ${text}, from ${showTime(from, 0.001)}`;
  return bar(scale, stretch, text, { class: classes('span', idle && 'idle'), title });
}

/** Each goes in the first row that has room, and those that ran choose first. @param {Stretch[]} stretches @param {Scale} scale @param {number} width */
function packRows(stretches, scale, width) {
  /** @param {Stretch} a @param {Stretch} b */
  const collide = (a, b) => {
    const from = Math.max(a.from, b.from);
    const to = Math.min(a.to, b.to);
    return (scale.place(to) - scale.place(from)) * width > SLIGHT_OVERLAP;
  };
  /** @type {Stretch[][]} */
  const rows = [[]];
  for (const stretch of [...stretches.filter(each => !idleness(each)), ...stretches.filter(idleness)]) {
    const row = rows.find(row => !row.some(other => collide(stretch, other)));
    if (row) row.push(stretch);
    else rows.push([stretch]);
  }
  return rows.map(row => row.sort((a, b) => a.from - b.from));
}

/** Where the samples found the code running. @param {Activity[]} activity @param {Scale} scale @param {number} width */
function activityLine(activity, scale, width) {
  /** For each tier, the pixels that have any. @type {Map<string, Set<number>>} */
  const pixels = new Map();
  for (const [from, to, tier] of activity) {
    const own = pixels.get(tier) ?? new Set();
    const end = scale.place(to) * width;
    for (let pixel = Math.floor(scale.place(from) * width); pixel <= end; pixel++) own.add(pixel);
    pixels.set(tier, own);
  }
  const commonestLast = [...pixels].sort(([, a], [, b]) => a.size - b.size);
  const paths = commonestLast.map(([tier, own]) =>
    svg('path', { 'data-tier': tier, d: [...own].map(pixel => `M${pixel},0h1v5h-1z`).join('') }),
  );
  return paths.length > 0 && svg('svg', { class: 'activity' }, paths);
}

/** @param {Lane} lane @param {Moment[]} flagged @param {Scale} scale @param {number} width Of a track, in pixels. */
export function laneTracks(lane, flagged, scale, width) {
  const stretches = lane.stretches.filter(({ from, to }) => scale.shows(from, to));
  const moments = flagged.filter(({ time, last }) => scale.shows(time, last));
  const activity = lane.activity.filter(([from, to]) => scale.shows(from, to));
  const rows = packRows(stretches, scale, width);
  const rowOfBody = new Map(rows.flatMap((row, index) => row.map(({ body }) => [body, index])));
  /** What is of no body here goes in the first row. @param {number | null} body */
  const rowOf = body => rowOfBody.get(body) ?? 0;
  return rows.map((row, index) => {
    const ownMoments = moments.filter(({ body }) => rowOf(body) === index);
    const ownActivity = activity.filter(([, , , body]) => rowOf(body) === index);
    return html(
      'div',
      { class: classes('track', index > 0 && ownMoments.length === 0 && 'unflagged') },
      row.map(stretch => stretchBar(lane, stretch, scale)),
      flags(ownMoments, row, scale, width),
      activityLine(ownActivity, scale, width),
    );
  });
}
