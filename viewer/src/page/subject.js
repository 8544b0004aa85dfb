// One compilation: its listings, its source, its heat, and the choice that all its views share.

import { addressOf, currentAddress, record } from './address.js';
import { fates, readCompilationView, readSourceFiles, summary } from './data.js';
import { count, counted, hex, html } from './dom.js';
import { Marks } from './marks.js';
import { Source } from './source.js';

/** Their rewrites say little about any one line of the bytecode. */
const UNREMARKED_PASSES = new Set(['egraph', 'counters', 'dead-code', 'merge-blocks']);
/** So many stay loaded: enough for a comparison, and for going back. */
const SUBJECTS_KEPT = 4;

/** @param {Ways} ways */
export const describeWays = ways => ways.map(([way, times]) => `${way}: ${count(times)}`).join(' · ');

/** One that is of no pass. @param {string} name @param {Language} language @param {Line[]} lines @returns {Listing} */
export function plainListing(name, language, lines) {
  return { name, meaning: null, language, unchanged: false, lines, blocks: [], edits: null };
}

/** @param {Listing} listing @returns {Row[]} */
export const rowsOf = listing => listing.lines.map(([site, number, text]) => ({ site, number, text }));

/** @param {number | null} site @returns {Choice | null} */
export const siteChoice = site => (site === null ? null : { site, line: null, sites: new Set([site]) });

/** @param {LinkedLine} line @returns {Choice} */
const lineChoice = line => ({ site: null, line, sites: line.sites });

/** @param {Row} row */
export const choiceOf = row => (row.line ? lineChoice(row.line) : siteChoice(row.site));

/** @template K @param {Map<K, number>} totals @param {K} name @param {number} amount */
function addTo(totals, name, amount) {
  totals.set(name, (totals.get(name) ?? 0) + amount);
}

/** A profile leaves out a way that was never taken, which is the very one that a guard rests on. @param {Ways} ways */
function withUntakenWay(ways) {
  const other = { taken: 'not_taken', not_taken: 'taken' }[ways[0][0]];
  return /** @type {Ways} */ (ways.length === 1 && other ? [...ways, [other, 0]] : ways);
}

export class Subject {
  /** @type {Map<number, Subject>} */
  static loaded = new Map();

  /** @param {number} index */
  static async load(index) {
    const subject =
      Subject.loaded.get(index) ?? new Subject(index, await readCompilationView(index), await readSourceFiles());
    Subject.loaded.delete(index);
    Subject.loaded.set(index, subject);
    for (const oldest of [...Subject.loaded.keys()].slice(0, -SUBJECTS_KEPT)) Subject.loaded.delete(oldest);
    return subject;
  }

  /** @param {number} index @param {CompilationView} compilation @param {SourceFile[]} files */
  constructor(index, compilation, files) {
    this.index = index;
    this.brief = summary.compilations[index];
    this.compilation = compilation;
    this.listings = compilation.listings;
    for (const [position, listing] of this.listings.entries()) {
      if (!listing.unchanged) continue;
      const { lines, blocks } = this.listings[position - 1];
      Object.assign(listing, { lines, blocks, edits: [[lines.length, 0, 0]] });
    }
    this.bytecode = this.listings[0];
    this.instructions = new Map(this.bytecode.lines.map(([site, , text]) => [site, text.trim()]));
    /** The machine code that ran. */
    this.ran = this.listings.findLast(listing => listing.language === 'assembly');
    this.source = new Source(compilation.origins, files);
    this.marks = new Marks(this.brief, this.ran);

    const profiled = compilation.profiles.flatMap(profile => profile.sites);
    this.counts = new Map(profiled.map(([site, ways]) => [site, withUntakenWay(ways)]));
    /** @type {Map<number | null, Decision[]>} */
    this.rewrites = new Map();
    for (const decision of compilation.decisions) {
      if (decision.number === null || UNREMARKED_PASSES.has(decision.pass)) continue;
      this.rewrites.set(decision.site, [...(this.rewrites.get(decision.site) ?? []), decision]);
    }

    /** How often the guard at each site has failed. @type {Map<number | null, number>} */
    this.failures = new Map();
    for (const { body, site, failures } of fates.guards) {
      if (body === this.brief.body) this.failures.set(site, failures);
    }

    /** @type {Map<number | null, number>} */
    this.heatOfSite = new Map();
    /** By the offset of the instruction's first byte. @type {Map<number | null, number>} */
    this.heatOfOffset = new Map();
    this.addHeat();

    /** @type {Choice | null} */
    this.chosen = null;
    /** @type {Choice | null} */
    this.hovered = null;
    /** Those that are on the screen. @type {View[]} */
    this.views = [];
  }

  /** A sample counts for a site only if its machine instruction has one. */
  addHeat() {
    const lines = (this.ran?.lines ?? []).filter(([, start]) => start !== null);
    let position = 0;
    for (const [offset, samples] of this.compilation.heat) {
      while ((lines[position + 1]?.[1] ?? Infinity) <= offset) position++;
      const [site = null, start = null] = lines[position] ?? [];
      if (site !== null) addTo(this.heatOfSite, site, samples);
      addTo(this.heatOfOffset, start, samples);
    }
  }

  /** The method's own sites are its bytecode indices. @param {number} site */
  isInlined(site) {
    return this.bytecode.lines.some(([other, bci]) => other === site && bci !== site);
  }

  /** @param {Iterable<number>} sites */
  heatOfSites(sites) {
    return [...sites].reduce((sum, site) => sum + (this.heatOfSite.get(site) ?? 0), 0);
  }

  /** The samples in a row. @param {Listing} listing @param {Row} row */
  heatOf(listing, row) {
    if (row.samples) return row.samples;
    if (row.line) return this.heatOfSites(row.line.own);
    if (listing === this.ran) return this.heatOfOffset.get(row.number) ?? 0;
    return listing === this.bytecode ? (this.heatOfSite.get(row.site) ?? 0) : 0;
  }

  /** What stands beside a row. @param {Listing} listing @param {Row} row @returns {[text: string, tone: string][]} */
  remarksOn(listing, row) {
    /** @type {[string, string][]} */
    const remarks = this.marks.suspicions(listing, row).map(text => [text, 'bad']);
    if (listing.language !== 'bytecode') {
      const isPlanted = this.marks.isInjected && !row.line && this.marks.of(listing, row) === 'fault';
      return isPlanted ? [['injected', 'bad']] : remarks;
    }
    for (const { number, action } of this.rewrites.get(row.site) ?? [])
      remarks.push([`#${number} ${action}`, 'accent']);
    const failures = this.failures.get(row.site);
    if (failures) remarks.push([counted(failures, 'deopt'), 'bad']);
    const ways = row.site === null ? undefined : this.counts.get(row.site);
    return ways ? [...remarks, [describeWays(ways), '']] : remarks;
  }

  /** Takes the choice from the address, for views that are about to be made. @param {string | undefined} site @param {string} [line] */
  begin(site, line) {
    const linked = this.source.lines.get(line ?? '');
    const number = Number.parseInt(site ?? '', 16);
    this.views = [];
    this.hovered = null;
    this.chosen = linked ? lineChoice(linked) : siteChoice(Number.isNaN(number) ? this.marks.innermost : number);
  }

  /** The site to look at if none is chosen: the hottest, or else the first that has a line of source. */
  mainSite() {
    const [hottest] = [...this.heatOfSite].sort(([, a], [, b]) => b - a);
    return (
      hottest?.[0] ??
      this.bytecode.lines.find(([site]) => site !== null && site in this.compilation.origins.sites)?.[0] ??
      null
    );
  }

  /** Lets every view but `origin` show what is chosen. @param {View} [origin] */
  reveal(origin) {
    for (const view of this.views) {
      if (view !== origin && this.chosen) view.reveal?.(this.chosen);
    }
    for (const view of this.views) view.paint();
  }

  /** @param {Choice | null} choice */
  hover(choice) {
    if (choice?.site === this.hovered?.site && choice?.line === this.hovered?.line) return;
    this.hovered = choice;
    for (const view of this.views) view.paint();
  }

  /**
   * Back undoes the choice if it `isStep`.
   * @param {Choice | null} choice @param {View} origin @param {boolean} isStep @param {import('./address.js').Query} [more]
   */
  choose(choice, origin, isStep, more) {
    const { path, query } = currentAddress();
    this.chosen = choice;
    this.hovered = null;
    // The other side of a comparison is no part of the address.
    if (Number(path[0]) === this.index + 1) {
      record(this.address(path[1], path[2], { ...query, block: null, ...more }), isStep);
    }
    this.reveal(origin);
  }

  /** That of a tab, with the present choice. @param {string} tab @param {string | number} [detail] @param {import('./address.js').Query} [query] */
  address(tab, detail, query) {
    const site = typeof this.chosen?.site === 'number' ? hex(this.chosen.site, 4) : null;
    const line = this.chosen?.line?.key;
    if (tab === 'code') return addressOf([this.index + 1, tab, site], { ...query, site: null, line });
    return addressOf([this.index + 1, tab, detail], { ...query, site, line });
  }

  /** A link to a tab that takes along whatever is chosen by then. @param {string} tab @param {string | undefined} detail @param {Attributes} attributes @param {Child[]} children */
  link(tab, detail, attributes, ...children) {
    const element = html('a', attributes, children);
    const isHere = attributes['aria-current'] === 'page';
    this.views.push({ paint: () => element.setAttribute('href', isHere ? location.hash : this.address(tab, detail)) });
    return element;
  }

  /** A link to a site in a tab. @param {string} tab @param {number} site @param {Child} text @param {import('./address.js').Query} [query] */
  linkTo(tab, site, text = html('code', {}, `@${hex(site, 4)}`), query = {}) {
    const digits = hex(site, 4);
    const path = [this.index + 1, tab, tab === 'code' ? digits : null];
    return html('a', { href: addressOf(path, { site: tab === 'code' ? null : digits, ...query }) }, text);
  }
}
