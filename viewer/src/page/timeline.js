// The run over time: the work of the compiler and the collector, a lane for each method, and the same events in words.

import { amended, bodyAddress, currentAddress, go, record } from './address.js';
import { moveWithArrows } from './arrow-keys.js';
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
  refill,
  roughPercent,
  scrollingDocument,
  searchBox,
  shortPath,
  table,
  tableRow,
  toolbar,
} from './dom.js';
import { flaggedMoments } from './flags.js';
import { across, bar, idleness, laneTracks } from './lane.js';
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
const LEAST_DRAG = 5;
/** In milliseconds. */
const SHORTEST_VIEW = 0.001;
/** The address has times to the nanosecond. */
const TIME_DIGITS = 6;
/** With fewer, where the program was found running is mostly chance. */
const FEW_SAMPLES = 30;

/** @type {Record<string, string | undefined>} */
const TIER_NAMES = {
  interp: 'interpreted',
  runtime: 'in the VM or a host function',
  young: 'young collection',
  full: 'full collection',
};

/** The lane that the next view is to show where the last did, and its distance from the top. @type {{index: string, top: number} | null} */
let anchor = null;

class Chart {
  /** @param {Timeline} run */
  constructor(run) {
    const { query } = currentAddress();
    this.run = run;
    this.filter = query.filter ?? '';
    /** The lane whose name was clicked, if one was. */
    this.only = run.lanes.find(lane => String(lane.index) === query.method);
    this.isByEvent = query.axis === 'events';
    this.mostLanes = Number(query.lanes) || LANES_AT_ONCE;
    this.mostMoments = Number(query.events) || MOMENTS_AT_ONCE;
    const from = Number(query.from ?? run.start);
    const to = Number(query.to ?? run.end);
    this.isZoomed = from < to && (from > run.start || to < run.end);
    this.scale = this.isZoomed ? new Scale(from, to, []) : new Scale(run.start, Math.max(run.end, SHORTEST_VIEW), []);
    /** Of a track, in pixels. */
    this.width = 0;
    this.flagged = flaggedMoments(run);

    this.axis = html('div', { class: 'track axis' });
    this.rows = html('div', {});
    this.band = html('div', { class: 'band', hidden: true });
    const head = html(
      'div',
      { class: 'lane head' },
      html('div', { class: 'name dim' }, 'Drag to zoom; ↓ ↑ choose a lane'),
      this.axis,
    );
    const names = { 'aria-label': 'Timeline', 'data-keep': 'timeline', 'data-focus': 'timeline' };
    const sheet = html('div', { class: 'lanes' }, head, this.rows, this.band);
    this.element = html('div', { class: 'chart', role: 'group', ...names }, sheet);
    moveWithArrows(this.element, '.lane');
    this.element.addEventListener('pointerdown', event => this.drag(event));
    new ResizeObserver(() => this.axis.clientWidth !== this.width && this.draw()).observe(this.axis);
    this.story = scrollingDocument();
    this.story.classList.add('story');
  }

  draw() {
    const { run } = this;
    const wanted = this.filter.toLowerCase();
    const isFiltered = this.only !== undefined || wanted !== '';
    const lanes = this.only ? [this.only] : run.lanes.filter(lane => lane.method.toLowerCase().includes(wanted));
    const indices = new Set(lanes.map(lane => lane.index));
    const moments = run.moments.filter(moment => !isFiltered || indices.has(moment.lane));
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
    const pauses = isFiltered ? [] : collectionsToTell(collections);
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
      const title = `Compiling ${job.method} (${job.tier}): ${took}`;
      bars.push(bar(this.scale, { ...job, to }, job.method, { title }));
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
    const href = amended({ method: lane === this.only ? null : lane.index, filter: null });
    const name = html('a', { href, title: lane.method, tabindex: -1 }, lane.label);
    const share = lane.samples > 0 && dim(roughPercent(lane.samples, this.run.samples));
    const tracks = laneTracks(lane, this.flagged.get(lane.index) ?? [], this.scale, this.width);
    return html(
      'div',
      { class: 'lane method', 'data-lane': lane.index },
      html('div', { class: 'name' }, name, share),
      html('div', {}, tracks),
    );
  }

  /** @param {Told[]} moments */
  tell(moments) {
    const rows = moments.slice(0, this.mostMoments).map(moment => {
      const until = moment.count > 1 && dim(` (until ${showTime(moment.last, 0.001)})`);
      return tableRow(
        { class: moment.kind },
        html('code', {}, showTime(moment.time, 0.001)),
        [html('a', { href: bodyAddress(moment.body, moment.site) }, moment.text), until],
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

  /** Goes to another view of the same lanes. The one at this height of the window, or else the first in view, stays there. @param {import('./address.js').Query} changes @param {number} [height] */
  travel(changes, height) {
    const top = height ?? this.axis.getBoundingClientRect().bottom;
    const lanes = /** @type {HTMLElement[]} */ ([...this.rows.querySelectorAll('[data-lane]')]);
    const focused = lanes.find(lane => height === undefined && lane.contains(document.activeElement));
    const lane = focused ?? lanes.find(lane => lane.getBoundingClientRect().bottom > top);
    anchor = lane ? { index: String(lane.dataset.lane), top: lane.getBoundingClientRect().top } : null;
    go(amended(changes));
  }

  /** Lanes change their heights with the view, so the old distance of scrolling would not do. */
  returnToAnchor() {
    const lane = anchor && this.rows.querySelector(`[data-lane="${anchor.index}"]`);
    if (anchor && lane) this.element.scrollTop += lane.getBoundingClientRect().top - anchor.top;
    anchor = null;
  }

  /** Shows so much time. At an end of the run it is moved, and not cut. @param {number} from @param {number} length @param {number} [height] */
  view(from, length, height) {
    const { start, end } = this.run;
    if (length >= end - start) return this.travel({ from: null, to: null }, height);
    const first = Math.max(start, Math.min(from, end - length));
    const last = first + Math.max(length, SHORTEST_VIEW);
    this.travel({ from: first.toFixed(TIME_DIGITS), to: last.toFixed(TIME_DIGITS) }, height);
  }

  /** Shows the part between two places of the present view. @param {number} left @param {number} right @param {number} [height] */
  zoomIn(left, right, height) {
    const from = this.scale.time(left);
    this.view(from, this.scale.time(right) - from, height);
  }

  zoomOut() {
    const { from, to } = this.scale;
    this.view(from - (to - from) / 2, 2 * (to - from));
  }

  /** By half of the view. @param {1 | -1} way */
  pan(way) {
    const { from, to } = this.scale;
    this.view(from + (way * (to - from)) / 2, to - from);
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
      if (!this.band.hidden && event.type === 'pointerup') this.zoomIn(from, to, pressed.clientY);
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
    run.lanes.some(lane => lane.stretches.some(idleness)) && key('idle', 'not seen running'),
    run.samples > 0 && dim(`Under a bar: when it ran, estimated from ${counted(run.samples, 'sample')}${doubt}.`),
  ];
}

/** Returns the page, and the function that draws it once it is in the document. @param {Timeline} run */
export function timelinePage(run) {
  const chart = new Chart(run);
  /** @param {string} kind */
  const total = kind => run.moments.reduce((sum, moment) => sum + (moment.kind === kind ? moment.count : 0), 0);
  const bodies = total('installed');
  const failures = html('a', { href: '#guards' }, counted(total('guard-failed'), 'failed guard'));
  const collections = run.collections.at(-1)?.number ?? 0;
  const lostCollections = collections - run.collections.length;
  const collector = collections > 0 && `; ${counted(collections, 'collection')}`;
  const byEvent = () => chart.travel({ axis: chart.isByEvent ? null : 'events' });
  const zoomedOnly = { disabled: !chart.isZoomed };
  const isAtStart = chart.scale.from - run.start < 10 ** -TIME_DIGITS;
  const isAtEnd = run.end - chart.scale.to < 10 ** -TIME_DIGITS;
  const allMethods =
    chart.only && button(`✕ only ${chart.only.label}`, 'Show all methods', () => chart.travel({ method: null }));
  const filter = searchBox('filter the methods', chart.filter, text => {
    chart.filter = text;
    record(amended({ filter: text }), false);
    chart.draw();
  });
  const rows = run.lanes.length + (collections > 0 ? 4 : 3);
  const chartShare = Math.min(LARGEST_CHART, (rows * LANE_HEIGHT) / (innerHeight - BARS_HEIGHT));
  const elements = [
    toolbar(
      html(
        'span',
        { class: 'grow' },
        html('b', {}, showTime(run.end - run.start, run.end / 100)),
        `, with ${count(bodies)} ${bodies === 1 ? 'body' : 'bodies'} and `,
        failures,
        collector,
      ),
      button('space events evenly', 'Give each event the same room, however long it took', byEvent, {
        'aria-pressed': String(chart.isByEvent),
      }),
      button('←', 'Earlier', () => chart.pan(-1), { disabled: isAtStart, 'data-key': 'ArrowLeft' }),
      button('→', 'Later', () => chart.pan(1), { disabled: isAtEnd, 'data-key': 'ArrowRight' }),
      button('−', 'Zoom out', () => chart.zoomOut(), { ...zoomedOnly, 'data-key': '-' }),
      button('+', 'Zoom in on the first half', () => chart.zoomIn(0, 0.5), { 'data-key': '+' }),
      button('all', 'The whole run', () => chart.travel({ from: null, to: null }), zoomedOnly),
      allMethods ?? filter,
    ),
    run.missing > 0 && note(`The log has lost ${counted(run.missing, 'earlier event')}. -O log-size=N keeps more.`),
    lostCollections > 0 &&
      note(`The log has lost ${counted(lostCollections, 'earlier collection')}. -O log-size=N keeps more.`),
    split('down', `timeline of ${run.lanes.length}`, [chart.element, chart.story], [chartShare, 1 - chartShare]),
    html('footer', {}, timelineKeys(run)),
  ];
  const draw = () => {
    chart.draw();
    chart.returnToAnchor();
  };
  return { elements, draw };
}
