// The flags over a row of the timeline. Where they crowd, the weightiest get the room, and the rest only a pole.

import { bodyAddress } from './address.js';
import { counted, html } from './dom.js';

/** @import { Scale } from './scale.js' */

/** In pixels. */
const FLAG_CHARACTER = 6.5;
const FLAG_PADDING = 8;
const FURTHEST_NUDGE = 130;
/** The same event again within this distance shares a flag. */
const SAME_FLAG = 60;

/**
 * The events that get a flag. A body's end weighs more than a guard that failed once, and good news weighs nothing.
 * @type {Record<string, {text: (moment: Moment) => string, weight: (moment: Moment) => number}>}
 */
const FLAGS = {
  'guard-failed': { text: moment => `▼ ${counted(moment.count, 'deopt')}`, weight: moment => moment.count },
  invalidated: { text: () => '✕ invalid', weight: () => 1.5 },
  refused: { text: () => '✕ refused', weight: () => 1.5 },
  'osr-entry': { text: () => '▸ OSR', weight: () => 0 },
  inlined: { text: moment => `↗ inlined in body ${moment.body}`, weight: () => 0 },
};

/** The events that get a flag, by the index of their lane. @param {Timeline} run */
export function flaggedMoments(run) {
  /** @type {Map<number, Moment[]>} */
  const flagged = new Map(run.lanes.map(lane => [lane.index, []]));
  const laneOf = new Map(run.lanes.map(lane => [lane.method, lane.index]));
  for (const moment of run.moments) {
    if (moment.kind in FLAGS) flagged.get(moment.lane)?.push(moment);
    for (const index of moment.inlined.flatMap(method => laneOf.get(method) ?? [])) {
      if (index !== moment.lane) flagged.get(index)?.push({ ...moment, kind: 'inlined' });
    }
  }
  return flagged;
}

/** The log may have many entries for one guard. @param {Moment[]} moments @param {(time: number) => number} pixelOf */
function joinRepeats(moments, pixelOf) {
  /** @type {Map<string, Moment>} */
  const latest = new Map();
  const joined = [];
  for (const moment of moments) {
    const name = `${moment.kind} ${moment.body} ${moment.site}`;
    const earlier = latest.get(name);
    if (earlier && pixelOf(moment.time) - pixelOf(earlier.time) < SAME_FLAG) {
      earlier.count += moment.count;
      earlier.last = Math.max(earlier.last, moment.last);
      earlier.text = `${earlier.text.split('\n')[0]}\nWith what follows: ${counted(earlier.count, 'time')}`;
    } else {
      const copy = { ...moment };
      latest.set(name, copy);
      joined.push(copy);
    }
  }
  return joined;
}

/**
 * A flag is moved aside if another is in its place, but its pole stands at its time.
 * @param {Moment[]} moments @param {Stretch[]} stretches Those of the row. @param {Scale} scale @param {number} width
 */
export function flags(moments, stretches, scale, width) {
  /** @param {number} time */
  const pixelOf = time => Math.round(scale.place(time) * width);
  /** @param {Moment} moment */
  const weight = moment => FLAGS[moment.kind].weight(moment);
  /** @type {[left: number, right: number][]} */
  const taken = [];
  /** @param {number} pixel @param {string} text */
  const findRoom = (pixel, text) => {
    const size = text.length * FLAG_CHARACTER + FLAG_PADDING;
    const places = [pixel, pixel - size, ...taken.flatMap(([left, right]) => [right, left - size])];
    const near = places.filter(left => left - pixel <= FURTHEST_NUDGE && pixel - (left + size) <= FURTHEST_NUDGE);
    const inside = near.filter(left => left >= 0 && left + size <= width);
    const left = inside.find(left => taken.every(([a, b]) => left >= b || left + size <= a));
    return left === undefined ? null : { text, left, right: left + size };
  };
  /** One that would stand over another body's bar says whose it is. @param {Moment} moment @param {number} pixel */
  const place = (moment, pixel) => {
    const text = FLAGS[moment.kind].text(moment);
    const room = findRoom(pixel, text);
    if (!room || weight(moment) === 0 || moment.body === null) return room;
    const own = stretches.find(stretch => stretch.body === moment.body);
    const isOverOwn = own && pixelOf(own.from) <= room.left && room.right <= pixelOf(own.to);
    return isOverOwn ? room : findRoom(pixel, `${text} (body ${moment.body})`);
  };

  const poles = new Set();
  const elements = [];
  for (const moment of joinRepeats(moments, pixelOf).sort((a, b) => weight(b) - weight(a))) {
    const pixel = pixelOf(moment.time);
    const link = { href: bodyAddress(moment.body, moment.site), title: moment.text, tabindex: -1 };
    if (!poles.has(pixel)) {
      const length = moment.kind === 'guard-failed' ? pixelOf(moment.last) - pixel : 0;
      const style = `left: ${pixel}px; --length: ${length}px`;
      elements.push(html('a', { class: `pole ${moment.kind}`, style, ...link }));
      poles.add(pixel);
    }
    const room = place(moment, pixel);
    if (!room) continue;
    taken.push([room.left, room.right]);
    elements.push(html('a', { class: `flag ${moment.kind}`, style: `left: ${room.left}px`, ...link }, room.text));
  }
  return elements;
}
