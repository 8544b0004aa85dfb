// The source of one body: its rows, and the way from a site to its lines and back.

import { stored } from './address.js';
import { clipPath } from './dom.js';

/** As in `source_files.rs`. */
const SHORT_FILE = 300;
const CONTEXT_LINES = 8;

/** @param {string} text @returns {Row} */
const headingRow = text => ({ site: null, number: null, text, isHeading: true });

export class Source {
  /** @param {Origins} origins @param {SourceFile[]} files */
  constructor(origins, files) {
    this.origins = origins;
    this.files = files;
    /** Whether the reader has asked for the files that may have changed. */
    this.showsDoubtful = stored('doubtful source', false);
    /** By their keys. @type {Map<string, LinkedLine>} */
    this.lines = new Map();
    /** The lines with code in each file that the page has, the method's own file first. @type {Map<number, Set<number>>} */
    this.used = new Map();
    for (const site of Object.keys(origins.sites)) this.link(Number(site));
    this.rows = [...this.used].flatMap(([file, numbers]) => this.rowsOfFile(file, numbers));
  }

  /** The site's own line, and then each call that it is inlined at. @param {number} site */
  placesOf(site) {
    const places = [];
    /** @type {number | null} */
    let next = this.origins.sites[site] ?? null;
    while (next !== null) {
      /** @type {Place} */
      const place = this.origins.places[next];
      places.push(place);
      next = place.caller;
    }
    return places;
  }

  /** `share (divides.c:4)` @param {Place} place */
  describe(place) {
    return `${place.function} (${clipPath(this.files[place.file].name)}:${place.line})`;
  }

  /** The file of the method's own first line, if the page lacks it. */
  missingFile() {
    const [first] = this.origins.places;
    return first && this.files[first.file].state === 'missing' ? this.files[first.file].name : null;
  }

  /** The names of this body's files that are in that state. @param {SourceFile['state']} state */
  namesOf(state) {
    const own = [...new Set(this.origins.places.map(place => this.files[place.file]))];
    return own.filter(file => file.state === state).map(file => file.name);
  }

  /** @param {SourceFile} file */
  isShown({ state }) {
    return state === 'same' || (state === 'doubtful' && this.showsDoubtful);
  }

  /** @param {number} site */
  link(site) {
    const shown = this.placesOf(site).filter(place => this.isShown(this.files[place.file]));
    for (const place of shown.toReversed()) {
      const key = `${place.file}:${place.line}`;
      const line = this.lines.get(key) ?? { key, own: new Set(), sites: new Set() };
      line.sites.add(site);
      if (place === shown[0]) line.own.add(site);
      this.lines.set(key, line);
      this.used.set(place.file, (this.used.get(place.file) ?? new Set()).add(place.line));
    }
  }

  /** @param {number} file @param {Set<number>} withCode */
  rowsOfFile(file, withCode) {
    const { name, lines } = this.files[file];
    const isShort = lines[lines.length - 1][0] <= SHORT_FILE;
    const near = new Set();
    for (const number of withCode) {
      for (let other = number - CONTEXT_LINES; other <= number + CONTEXT_LINES; other++) near.add(other);
    }
    const rows = [headingRow(name)];
    let expected = 1;
    for (const [number, text] of lines) {
      if (!isShort && !near.has(number)) continue;
      if (number !== expected) rows.push(headingRow('⋯'));
      rows.push({ site: null, number, text: text.replaceAll('\t', '    '), line: this.lines.get(`${file}:${number}`) });
      expected = number + 1;
    }
    return rows;
  }
}
