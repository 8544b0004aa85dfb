// Where the stopped threads are in a body: the instruction that faulted, and those that other frames wait at.
//
// A dump gives the fault's offset and its site. A site may be many lines of IR, so the one that faulted is picked by
// what kind of machine instruction it was.

import { MACHINE } from './arch.js';
import { summary } from './data.js';
import { hex } from './dom.js';

/** A machine instruction, and the lines of our IR and of CLIF that may have become it. The first that fits counts. */
const CAUSES = [
  { machine: MACHINE.division, ir: /\b(div|rem)u?\b/, clif: /\b[su](div|rem)\b/ },
  { machine: MACHINE.breakpoint, ir: /injected/, clif: /\bdebugtrap\b/ },
  { machine: MACHINE.call, ir: /\b(call|deopt|throw|memory\.|table\.)/, clif: /\b(try_)?call/ },
  {
    machine: MACHINE.trap,
    ir: /\b(unreachable|div|rem|trunc|table\.entry|call_ref)/,
    clif: /\b(trap|[su]div|[su]rem|fcvt_to)/,
  },
  { machine: MACHINE.store, ir: /\bstore/, clif: /\bi?store/ },
  { machine: MACHINE.access, ir: /\b(load|store)/, clif: /load|store/ },
];
/** An injected SIGSEGV or SIGBUS stores an address at itself. */
const INJECTED_STORE = /\bstore.* (v\d+), \1\b/;

/** @param {Suspect} suspect */
function suspicion({ role, slot }) {
  if (role === 'leftOut') return `its map leaves out slot ${slot}`;
  if (role === 'store') return 'stores to that field';
  return slot === null ? 'uses the bad reference' : `slot ${slot} has the bad reference`;
}

export class Marks {
  /** `ran` is the code that ran. @param {CompilationSummary} brief @param {Listing | undefined} ran */
  constructor(brief, ran) {
    this.ran = ran;
    /** @type {Map<number | null, Mark>} */
    this.sites = new Map();
    /** @type {Map<number | null, Mark>} */
    this.offsets = new Map();
    /** The site of the innermost frame. @type {number | null} */
    this.innermost = null;
    /** Those of the frames that are in code without a site, such as the prologue. @type {Set<number | null>} */
    this.guessedSites = new Set();
    this.faultingInstruction = '';
    /** Whether `--crash-in` has planted the code that faulted. */
    this.isInjected = false;
    /** @type {Map<Listing, string | undefined>} */
    this.faultingTexts = new Map();
    /** The places in this body that a bad reference leads to. */
    this.suspects = (summary.stops[0]?.badReference?.suspects ?? []).filter(({ body }) => body === brief.body);

    // Outermost first, so that the faulting frame wins where a recursion has been at the same place.
    for (const stop of summary.stops.toReversed()) {
      for (const frame of stop.frames.filter(frame => frame.body !== null && frame.body === brief.body).reverse()) {
        const hasFaulted = frame === stop.frames[0] && stop.faulted;
        const line = this.instructionAt(frame.offset ?? -1);
        if (line) this.offsets.set(line[1], hasFaulted ? 'fault' : 'waiting');
        this.innermost = frame.site;
        if (hasFaulted) {
          this.faultingInstruction = line?.[2] ?? '';
          this.isInjected = !stop.trapped && brief.rigged.includes(frame.method);
        }
        const isUnlinked = line?.[0] === null && ran?.name !== 'installed' && !(hasFaulted && this.isInjected);
        if (isUnlinked) this.guessedSites.add(frame.site);
        else this.sites.set(frame.site, hasFaulted ? 'fault' : 'waiting');
      }
    }
  }

  /** What a row has to do with the bad reference. @param {Listing} listing @param {Row} row */
  suspicions(listing, row) {
    /** @param {Suspect} suspect */
    const isAbout = ({ site, offset, safepoint, slot }) => {
      if (listing.name === 'stack-maps') {
        const headings = safepoint === null ? [] : [`slot ${slot}:`, `safepoint 0x${hex(safepoint)}:`];
        return headings.some(heading => row.text.startsWith(heading));
      }
      if (listing === this.ran) return row.number === this.instructionAt(offset)?.[1];
      return listing.language === 'bytecode' && row.site === site;
    };
    return this.suspects.filter(isAbout).map(suspicion);
  }

  /** The line of the code that ran. @param {number} offset */
  instructionAt(offset) {
    return this.ran?.lines.findLast(([, start]) => start !== null && start <= offset);
  }

  /** @param {Mark} mark */
  has(mark) {
    return [...this.sites.values(), ...this.offsets.values()].includes(mark);
  }

  /** @param {Listing} listing @param {Row} row @returns {Mark | undefined} */
  of(listing, row) {
    if (listing.name === 'stack-maps') return this.suspicions(listing, row).length > 0 ? 'fault' : undefined;
    // If the re-run made other code, its sites need not mean what those of the stack do. The method's own always do.
    const areSitesTrusted = this.ran?.name !== 'installed';
    if (row.line) {
      const marks = [...this.sites]
        .filter(([site]) => site !== null && row.line?.own.has(site))
        .map(([, mark]) => mark);
      if (!areSitesTrusted) return undefined;
      return marks.includes('fault') ? 'fault' : marks[0];
    }
    const ofSite = row.site === null ? undefined : this.sites.get(row.site);
    if (listing.language === 'bytecode') return areSitesTrusted || row.site === row.number ? ofSite : undefined;
    if (listing === this.ran && this.offsets.has(row.number)) return this.offsets.get(row.number);
    if (!areSitesTrusted) return undefined;
    if (ofSite !== 'fault') return listing.language === 'assembly' ? undefined : ofSite;
    return listing !== this.ran && row.text === this.faultingText(listing) ? 'fault' : 'fault-site';
  }

  /** The line of an IR that faulted, unless that cannot be told. @param {Listing} listing */
  faultingText(listing) {
    if (!this.faultingTexts.has(listing)) {
      const ofSite = listing.lines.filter(([site]) => this.sites.get(site) === 'fault').map(([, , text]) => text);
      const fitting = ofSite.filter(text => this.pattern(listing.language)?.test(text));
      const candidates = fitting.length > 0 ? fitting : ofSite;
      this.faultingTexts.set(listing, candidates.length === 1 ? candidates[0] : undefined);
    }
    return this.faultingTexts.get(listing);
  }

  /** @param {Language} language */
  pattern(language) {
    const cause = CAUSES.find(({ machine }) => machine.test(this.faultingInstruction));
    if (language === 'ir') return this.isInjected ? /injected\.crash/ : cause?.ir;
    return this.isInjected && MACHINE.store.test(this.faultingInstruction) ? INJECTED_STORE : cause?.clif;
  }
}
