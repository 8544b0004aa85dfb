// From a time to a place across the timeline, which goes from 0 to 1, and back.

/** The first index whose number is over `value`. @param {number[]} sorted @param {number} value */
function indexAfter(sorted, value) {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** `1.25 ms`, with digits enough to tell apart times that differ by `step`. @param {number} time @param {number} step */
export function showTime(time, step) {
  const [unit, size] = step >= 100 ? ['s', 1000] : ['ms', 1];
  const digits = Math.min(6, Math.max(0, -Math.floor(Math.log10(step / size))));
  return `${(time / size).toFixed(digits)} ${unit}`;
}

export class Scale {
  /**
   * The `stops` are spaced evenly, and so is the time between each two. Without any, that is an ordinary axis.
   * @param {number} from @param {number} to @param {number[]} stops
   */
  constructor(from, to, stops) {
    this.from = from;
    this.to = to;
    const inside = new Set(stops.filter(time => from < time && time < to));
    this.stops = [from, ...[...inside].sort((a, b) => a - b), to];
  }

  /** @param {number} time */
  place(time) {
    if (time <= this.from) return 0;
    if (time >= this.to) return 1;
    const { stops } = this;
    const after = indexAfter(stops, time);
    return (after - 1 + (time - stops[after - 1]) / (stops[after] - stops[after - 1])) / (stops.length - 1);
  }

  /** @param {number} place */
  time(place) {
    const { stops } = this;
    const position = Math.max(0, Math.min(1, place)) * (stops.length - 1);
    const before = Math.min(Math.floor(position), stops.length - 2);
    return stops[before] + (position - before) * (stops[before + 1] - stops[before]);
  }

  /** Whether any of that time is in view. @param {number} from @param {number} to */
  shows(from, to) {
    return to >= this.from && from <= this.to;
  }

  /** At most so many times to label, each with its text. @param {number} most @returns {[number, string][]} */
  ticks(most) {
    if (this.stops.length > 2) {
      const times = Array.from({ length: most }, (_, index) => this.time(index / most));
      return times.map(time => [time, showTime(time, 0.01)]);
    }
    const least = (this.to - this.from) / most;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = ([1, 2, 5].find(factor => factor * power >= least) ?? 10) * power;
    /** @type {[number, string][]} */
    const ticks = [];
    for (let index = Math.ceil(this.from / step); index * step < this.to - least / 2; index++) {
      ticks.push([index * step, showTime(index * step, step)]);
    }
    return ticks;
  }
}
