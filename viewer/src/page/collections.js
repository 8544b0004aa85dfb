// The collector's part of the timeline: a lane with the pauses, under a line for the size of the heap.

import { count, counted, dim, html, svg } from './dom.js';
import { showTime } from './scale.js';

/** @import { Scale } from './scale.js' */

/** In pixels, as in the style sheet. */
const SIZE_LINE_HEIGHT = 30;
/** More collections than this would bury the JIT's events in the list. */
const MOST_LISTED = 30;

/** @param {number} bytes */
function showSize(bytes) {
  if (bytes >= 2 ** 20) return `${(bytes / 2 ** 20).toFixed(1)} MiB`;
  if (bytes >= 2 ** 10) return `${(bytes / 2 ** 10).toFixed(1)} KiB`;
  return counted(bytes, 'byte');
}

/** @param {Collection} collection */
function collectionWords({ number, kind, before, after, pause }) {
  return `Collection ${count(number)} (${kind}): ${showSize(before)} to ${showSize(after)}, in ${showTime(pause, 0.001)}`;
}

/** For the list of events: all, or else the full ones, if they are few. @param {Collection[]} collections @returns {Told[]} */
export function collectionsToTell(collections) {
  const full = collections.filter(collection => collection.kind === 'full');
  const listed = [collections, full].find(choice => choice.length <= MOST_LISTED) ?? [];
  return listed.map(collection => ({
    kind: 'collection',
    time: collection.time,
    last: collection.time,
    count: 1,
    text: collectionWords(collection),
    source: null,
    body: null,
    site: null,
  }));
}

/** @param {Collection[]} collections Those in view. @param {Scale} scale @param {number} width Of a track, in pixels. */
export function collectorRow(collections, scale, width) {
  const largest = collections.reduce((most, collection) => Math.max(most, collection.before), 0);
  /** @param {number} bytes */
  const height = bytes => (SIZE_LINE_HEIGHT * (1 - bytes / Math.max(largest, 1))).toFixed(1);
  /** For each kind, the last pixel that has a bar. @type {Map<string, number>} */
  const covered = new Map();
  const points = [];
  const young = [];
  const full = [];
  for (const collection of collections) {
    const { kind, time, pause, before, after } = collection;
    const left = scale.place(time) * width;
    const right = scale.place(time + pause) * width;
    // Many short pauses in one pixel need only one bar.
    if (right < (covered.get(kind) ?? -Infinity) + 1) continue;
    covered.set(kind, right);
    points.push(`${left.toFixed(1)},${height(before)} ${right.toFixed(1)},${height(after)}`);
    const style = `left: ${left.toFixed(1)}px; width: ${(right - left).toFixed(1)}px`;
    const bar = html('span', { class: 'span', 'data-tier': kind, style, title: collectionWords(collection) });
    if (kind === 'full') full.push(bar);
    else young.push(bar);
  }
  const line = svg('svg', {}, svg('polyline', { points: points.join(' ') }));
  const title = 'The line is the size of all objects, dead ones too. The bars are the pauses.';
  return html(
    'div',
    { class: 'lane collector' },
    html('div', { class: 'name', title }, 'Collector', largest > 0 && dim(`to ${showSize(largest)}`)),
    // The full ones lie on top.
    html('div', { class: 'track' }, line, young, full),
  );
}
