// The run over time: the work of the compiler and the collector, a lane for each method, and the same events in words.

import { amended, bodyAddress, currentAddress, go, record } from './address.js';
import { collectionsToTell, collectorRow } from './collections.js';
import {
  button,
  count,
  counted,
  dim,
  empty,
  html,
  key,
  note,
  percent,
  refill,
  scrollingDocument,
  searchBox,
  shortPath,
  svg,
  table,
  tableRow,
  toolbar,
} from './dom.js';
import { Scale, showTime } from './scale.js';
import { split } from './split.js';

/** So many are drawn at first, and as many more each time that more are asked for. */
const LANES_AT_ONCE = 40;
const MOMENTS_AT_ONCE = 200;
/** At first the lanes get as much of the height as they need, up to this share. */
const LARGEST_CHART = 0.7;
/** In pixels. A lane is as high as in the style sheet, and the bars are those above and below the two parts. */
const LANE_HEIGHT = 48;
const BARS_HEIGHT = 105;
const TICK_SPACING = 90;
const FLAG_CHARACTER = 6.5;
const FURTHEST_NUDGE = 130;
const LEAST_DRAG = 5;
/** In milliseconds. */
const SHORTEST_VIEW = 0.001;
/** With fewer, where the program was found running is mostly chance. */
const FEW_SAMPLES = 30;

/** @type {Record<string, string | undefined>} */
const TIER_NAMES = {
  interp: 'interpreted',
  runtime: 'in the VM or a host function',
  young: 'young collection',
  full: 'full collection',
};

/** The events that get a flag over their lane. @type {Record<string, ((moment: Moment) => string) | undefined>} */
const FLAGS = {
  'guard-failed': moment => `▼ ${counted(moment.count, 'deopt')}`,
  invalidated: () => '✕ invalid',
  refused: () => '✕ refused',
  'osr-entry': () => '▸ OSR',
  inlined: moment => `↗ inlined in body ${moment.body}`,
};

const GOOD_NEWS = new Set(['osr-entry', 'inlined']);

/** @param {number} place */
const across = place => `${(100 * place).toFixed(3)}%`;

/** @param {Told} moment */
const momentAddress = ({ body, site }) => bodyAddress(body, site);

class Chart {
  /** @param {Timeline} run */
  constructor(run) {
    const { query } = currentAddress();
    this.run = run;
    this.filter = query.filter ?? '';
    this.isByEvent = query.axis === 'events';
    this.mostLanes = Number(query.lanes) || LANES_AT_ONCE;
    this.mostMoments = Number(query.events) || MOMENTS_AT_ONCE;
    const from = Number(query.from ?? run.start);
    const to = Number(query.to ?? run.end);
    this.isZoomed = from < to && (from > run.start || to < run.end);
    this.scale = this.isZoomed ? new Scale(from, to, []) : new Scale(run.start, Math.max(run.end, SHORTEST_VIEW), []);
    /** Of a track, in pixels. */
    this.width = 0;
    /** By the lane's index. @type {Map<number, Moment[]>} */
    this.flagged = new Map(run.lanes.map(lane => [lane.index, []]));
    for (const moment of run.moments) if (FLAGS[moment.kind]) this.flagged.get(moment.lane)?.push(moment);
    const laneOf = new Map(run.lanes.map(lane => [lane.method, lane.index]));
    for (const moment of run.moments) {
      for (const index of moment.inlined.flatMap(method => laneOf.get(method) ?? [])) {
        if (index !== moment.lane) this.flagged.get(index)?.push({ ...moment, kind: 'inlined' });
      }
    }

    this.axis = html('div', { class: 'track axis' });
    this.rows = html('div', {});
    this.band = html('div', { class: 'band', hidden: true });
    const head = html(
      'div',
      { class: 'lane head' },
      html('div', { class: 'name dim' }, 'Drag across to zoom'),
      this.axis,
    );
    const names = { 'aria-label': 'Timeline', 'data-keep': 'timeline', 'data-focus': 'timeline' };
    const sheet = html('div', { class: 'lanes' }, head, this.rows, this.band);
    this.element = html('div', { class: 'chart', role: 'group', tabindex: 0, ...names }, sheet);
    this.element.addEventListener('pointerdown', event => this.drag(event));
    new ResizeObserver(() => this.axis.clientWidth !== this.width && this.draw()).observe(this.axis);
    this.story = scrollingDocument();
    this.story.classList.add('story');
  }

  draw() {
    const { run } = this;
    const wanted = this.filter.toLowerCase();
    const lanes = run.lanes.filter(lane => lane.method.toLowerCase().includes(wanted));
    const indices = new Set(lanes.map(lane => lane.index));
    const moments = run.moments.filter(moment => !wanted || indices.has(moment.lane));
    const stops = this.isByEvent ? moments.flatMap(moment => [moment.time, moment.last]) : [];
    this.scale = new Scale(this.scale.from, this.scale.to, stops);
    this.width = this.axis.clientWidth;

    const ticks = this.scale.ticks(Math.max(1, Math.floor(this.width / TICK_SPACING)));
    const labels = ticks.map(([time, text]) =>
      html('span', { style: `left: ${across(this.scale.place(time))}` }, text),
    );
    refill(this.axis, labels);
    const threads = [...new Set(run.jobs.map(job => job.thread))].sort();
    const collections = run.collections.filter(({ time, pause }) => this.scale.shows(time, time + pause));
    refill(
      this.rows,
      threads.map(thread => this.threadRow(thread)),
      run.collections.length > 0 && collectorRow(collections, this.scale, this.width),
      lanes.slice(0, this.mostLanes).map(lane => this.laneRow(lane)),
      this.more(lanes.length - this.mostLanes, 'method', () => this.show({ lanes: this.mostLanes + LANES_AT_ONCE })),
    );
    const inView = moments.filter(moment => this.scale.shows(moment.time, moment.last));
    const pauses = wanted ? [] : collectionsToTell(collections);
    this.tell([...inView, ...pauses].sort((a, b) => a.time - b.time));
  }

  /** Shows more, and stays where it is. @param {{lanes?: number, events?: number}} limits */
  show(limits) {
    this.mostLanes = limits.lanes ?? this.mostLanes;
    this.mostMoments = limits.events ?? this.mostMoments;
    record(amended(limits), false);
    this.draw();
  }

  /** @param {number} left @param {string} noun @param {() => void} showMore */
  more(left, noun, showMore) {
    return (
      left > 0 &&
      html('p', { class: 'more' }, button('more', `More ${noun}s`, showMore), dim(` of ${counted(left, noun)}`))
    );
  }

  /** A bar that leads to its body. @param {number} from @param {number} to @param {Job | Stretch} what @param {string} text @param {string} title */
  bar(from, to, { tier, body }, text, title) {
    const left = this.scale.place(from);
    const style = `left: ${across(left)}; width: ${across(this.scale.place(to) - left)}`;
    return html('a', { class: 'span', 'data-tier': tier, style, href: bodyAddress(body), title }, text);
  }

  /** @param {number} thread */
  threadRow(thread) {
    const bars = [];
    let covered = -Infinity;
    for (const job of this.run.jobs) {
      const to = job.to ?? this.run.end;
      const lastPixel = this.scale.place(to) * this.width;
      // Many short jobs in one pixel need only one bar.
      if (job.thread !== thread || !this.scale.shows(job.from, to) || lastPixel < covered + 1) continue;
      covered = lastPixel;
      const took = job.to === null ? 'unfinished' : showTime(job.to - job.from, 0.001);
      bars.push(this.bar(job.from, to, job, job.method, `Compiling ${job.method} (${job.tier}): ${took}`));
    }
    const name = thread === 0 ? 'Baseline compiler' : `Compile thread ${thread}`;
    const title = thread === 0 ? 'It runs on the program’s own thread.' : null;
    return html(
      'div',
      { class: 'lane thread' },
      html('div', { class: 'name', title }, name),
      html('div', { class: 'track' }, bars),
    );
  }

  /** @param {Lane} lane */
  laneRow(lane) {
    const bars = lane.stretches.map((stretch, index) => {
      const to = lane.stretches[index + 1]?.from ?? this.run.end;
      const osr = stretch.osr === null ? '' : `, OSR at ${stretch.osr}`;
      const text = stretch.body === null ? 'interpreted' : `${stretch.tier} body ${stretch.body}${osr}`;
      const title = `${lane.method}: ${text}, from ${showTime(stretch.from, 0.001)}`;
      return this.scale.shows(stretch.from, to) && this.bar(stretch.from, to, stretch, text, title);
    });
    const only = html('a', { href: amended({ filter: lane.method }), title: lane.method }, lane.method);
    const share = lane.samples > 0 && dim(percent(lane.samples, this.run.samples));
    const track = html('div', { class: 'track' }, bars, this.flags(lane), this.activity(lane));
    return html('div', { class: 'lane method' }, html('div', { class: 'name' }, only, share), track);
  }

  /** A flag is moved aside if another is in its place, but its pole stands at its time. @param {Lane} lane */
  flags(lane) {
    const moments = (this.flagged.get(lane.index) ?? []).filter(moment => this.scale.shows(moment.time, moment.last));
    // Good news gets only the room that is left.
    moments.sort((a, b) => Number(GOOD_NEWS.has(a.kind)) - Number(GOOD_NEWS.has(b.kind)));
    /** @type {[left: number, right: number][]} */
    const taken = [];
    const poles = new Set();
    const elements = [];
    for (const moment of moments) {
      const text = FLAGS[moment.kind]?.(moment) ?? '';
      const size = text.length * FLAG_CHARACTER + 8;
      const pixel = Math.round(this.scale.place(moment.time) * this.width);
      /** @param {number} left */
      const isFree = left =>
        left >= 0 && left + size <= this.width && taken.every(([a, b]) => left >= b || left + size <= a);
      const places = [pixel, ...taken.map(([, right]) => right).filter(right => right > pixel), pixel - size];
      const left = places.find(left => Math.abs(left - pixel) <= FURTHEST_NUDGE && isFree(left));
      const link = { href: momentAddress(moment), title: moment.text };
      if (!poles.has(pixel)) {
        const length = this.scale.place(moment.last) * this.width - pixel;
        const style = `left: ${pixel}px; --length: ${moment.kind === 'guard-failed' ? length : 0}px`;
        elements.push(html('a', { class: `pole ${moment.kind}`, style, tabindex: -1, ...link }));
        poles.add(pixel);
      }
      if (left === undefined) continue;
      taken.push([left, left + size]);
      elements.push(html('a', { class: `flag ${moment.kind}`, style: `left: ${left}px`, ...link }, text));
    }
    return elements;
  }

  /** Where the samples found the method running. @param {Lane} lane */
  activity(lane) {
    /** For each tier, the pixels that have any. @type {Map<string, Set<number>>} */
    const pixels = new Map();
    for (const [from, to, tier] of lane.activity) {
      if (!this.scale.shows(from, to)) continue;
      const own = pixels.get(tier) ?? new Set();
      const end = this.scale.place(to) * this.width;
      for (let pixel = Math.floor(this.scale.place(from) * this.width); pixel <= end; pixel++) own.add(pixel);
      pixels.set(tier, own);
    }
    const commonestLast = [...pixels].sort(([, a], [, b]) => a.size - b.size);
    const paths = commonestLast.map(([tier, own]) =>
      svg('path', { 'data-tier': tier, d: [...own].map(pixel => `M${pixel},0h1v5h-1z`).join('') }),
    );
    return paths.length > 0 && svg('svg', { class: 'activity' }, paths);
  }

  /** @param {Told[]} moments */
  tell(moments) {
    const rows = moments.slice(0, this.mostMoments).map(moment => {
      const until = moment.count > 1 && dim(` (until ${showTime(moment.last, 0.001)})`);
      return tableRow(
        { class: moment.kind },
        html('code', {}, showTime(moment.time, 0.001)),
        [html('a', { href: momentAddress(moment) }, moment.text), until],
        shortPath(moment.source),
      );
    });
    const showMore = () => this.show({ events: this.mostMoments + MOMENTS_AT_ONCE });
    refill(
      this.story,
      rows.length > 0 ? table(['Time', 'Event', 'Source'], rows) : empty('The JIT did nothing here.'),
      this.more(moments.length - this.mostMoments, 'event', showMore),
    );
  }

  /** Shows the part between two places of the present view. @param {number} left @param {number} right */
  zoom(left, right) {
    const { from, to } = this.scale;
    /** @param {number} place */
    const time = place => (place < 0 || place > 1 ? from + place * (to - from) : this.scale.time(place));
    const start = Math.max(this.run.start, time(left));
    const end = Math.min(this.run.end, Math.max(time(right), start + SHORTEST_VIEW));
    go(amended({ from: start.toFixed(4), to: end.toFixed(4) }));
  }

  /** @param {PointerEvent} pressed */
  drag(pressed) {
    const { left } = this.axis.getBoundingClientRect();
    if (pressed.button !== 0 || pressed.clientX < left || pressed.clientX > left + this.width) return;
    const ended = new AbortController();
    /** @param {PointerEvent} event */
    const reach = event => [pressed.clientX - left, event.clientX - left].sort((a, b) => a - b);
    /** @param {PointerEvent} event */
    const moved = event => {
      const [from, to] = reach(event);
      this.band.hidden = to - from < LEAST_DRAG;
      this.band.style.cssText = `left: ${this.axis.offsetLeft + from}px; width: ${to - from}px`;
      // So that letting go over a link is no click on it.
      if (!this.band.hidden) this.element.setPointerCapture(event.pointerId);
    };
    /** @param {PointerEvent} event */
    const released = event => {
      ended.abort();
      const [from, to] = reach(event).map(pixel => Math.max(0, Math.min(1, pixel / this.width)));
      if (!this.band.hidden && event.type === 'pointerup') this.zoom(from, to);
      this.band.hidden = true;
    };
    this.element.addEventListener('dragstart', event => event.preventDefault(), { signal: ended.signal });
    addEventListener('pointermove', moved, { signal: ended.signal });
    addEventListener('pointerup', released, { signal: ended.signal });
    addEventListener('pointercancel', released, { signal: ended.signal });
  }
}

/** @param {Timeline} run */
function timelineKeys(run) {
  const tiers = new Set([
    ...run.lanes.flatMap(lane => lane.stretches.map(stretch => stretch.tier)),
    ...run.lanes.flatMap(lane => lane.activity.map(([, , tier]) => tier)),
    ...run.collections.map(collection => collection.kind),
  ]);
  const doubt = run.samples < FEW_SAMPLES ? ', too few to go by' : '';
  return [
    [...tiers].map(tier => html('span', { class: 'key tier', 'data-tier': tier }, TIER_NAMES[tier] ?? tier)),
    key('deopt', 'failed guards'),
    dim('A bar is a method’s newest code.'),
    run.samples > 0 && dim(`The line under it is when it ran (${counted(run.samples, 'sample')}${doubt}).`),
  ];
}

/** Returns the page, and the function that draws it once it is in the document. @param {Timeline} run */
export function timelinePage(run) {
  const chart = new Chart(run);
  /** @param {string} kind */
  const total = kind => run.moments.reduce((sum, moment) => sum + (moment.kind === kind ? moment.count : 0), 0);
  const bodies = total('installed');
  const facts = `${count(bodies)} ${bodies === 1 ? 'body' : 'bodies'} and ${counted(total('guard-failed'), 'failed guard')}`;
  const collections = run.collections.at(-1)?.number ?? 0;
  const lostCollections = collections - run.collections.length;
  const collector = collections > 0 && `; ${counted(collections, 'collection')}`;
  const byEvent = () => go(amended({ axis: chart.isByEvent ? null : 'events' }));
  const zoomedOnly = { disabled: !chart.isZoomed };
  const filter = searchBox('filter the methods', chart.filter, text => {
    chart.filter = text;
    record(amended({ filter: text }), false);
    chart.draw();
  });
  const rows = run.lanes.length + (collections > 0 ? 3 : 2);
  const chartShare = Math.min(LARGEST_CHART, (rows * LANE_HEIGHT) / (innerHeight - BARS_HEIGHT));
  const elements = [
    toolbar(
      html(
        'span',
        { class: 'grow' },
        html('b', {}, showTime(run.end - run.start, run.end / 100)),
        `, with ${facts}`,
        collector,
      ),
      button('space events evenly', 'Give each event the same room, however long it took', byEvent, {
        'aria-pressed': String(chart.isByEvent),
      }),
      button('←', 'Earlier', () => chart.zoom(-0.5, 0.5), { ...zoomedOnly, 'data-key': 'ArrowLeft' }),
      button('→', 'Later', () => chart.zoom(0.5, 1.5), { ...zoomedOnly, 'data-key': 'ArrowRight' }),
      button('−', 'Zoom out', () => chart.zoom(-0.5, 1.5), { ...zoomedOnly, 'data-key': '-' }),
      button('+', 'Zoom in on the first half', () => chart.zoom(0, 0.5), { 'data-key': '+' }),
      button('all', 'The whole run', () => go(amended({ from: null, to: null })), zoomedOnly),
      filter,
    ),
    run.missing > 0 && note(`The log has lost ${counted(run.missing, 'earlier event')}. -O log-size=N keeps more.`),
    lostCollections > 0 &&
      note(`The log has lost ${counted(lostCollections, 'earlier collection')}. -O log-size=N keeps more.`),
    split('down', `timeline of ${run.lanes.length}`, [chart.element, chart.story], [chartShare, 1 - chartShare]),
    html('footer', {}, timelineKeys(run)),
  ];
  return { elements, draw: () => chart.draw() };
}
