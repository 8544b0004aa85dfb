// The stepper: each pass beside the one before it, with what it changed.

import { go, record } from './address.js';
import { markKeys } from './code.js';
import { alignedRows, changeKeys, tieTogether } from './diff.js';
import { button, classes, count, empty, html, toolbar } from './dom.js';
import { Pane } from './pane.js';
import { split } from './split.js';

/** @import { Subject } from './subject.js' */

/** @type {Record<string, string | undefined>} */
const PASS_MEANINGS = {
  build: 'Translates the bytecode to our IR, in SSA form.',
  ilgen: 'Lowers the method, with all that is inlined in it, to CLIF. The steps from here on are Cranelift’s.',
  'unreachable-code': 'Removes the blocks that control cannot reach.',
  'constant-phis': 'Removes block parameters that always get the same value, and resolves aliases.',
  egraph: 'Rewrites expressions, shares equal ones, and hoists invariant ones out of loops.',
  lower: 'Selects machine instructions, on virtual registers.',
  regalloc: 'Assigns real registers. Renaming is not marked, so what stands out is the moves, spills and frame code.',
  disassembly: 'Encodes the instructions. This is the finished code, decoded again.',
  'allocator-log': 'The register allocator’s own account of its work.',
  'crashed-ir': 'The IR as the crashed thread left it, beside the last that the re-run finished.',
  'crashed-clif': 'The CLIF as the crashed thread left it. The other steps are from the re-run.',
  'crashed-machine': 'What the back end had made when the thread crashed.',
  verifier: 'What the verifiers find in the IR and the CLIF of the crashed thread.',
  installed: 'The code that really ran.',
};

/** These tell of a crash, and are not the result of a pass. */
const FINDINGS = new Set(['verifier', 'crashed-machine', 'allocator-log']);

/** @param {Subject} subject @param {Listing} listing @param {boolean} isCurrent */
function stepLink(subject, listing, isCurrent) {
  const [removed, added] = [1, 2].map(part => (listing.edits ?? []).reduce((sum, edit) => sum + edit[part], 0));
  const hasChanged = removed + added > 0;
  const attributes = {
    class: classes('step', isCurrent && 'current', listing.edits && !hasChanged && 'idle'),
    title: listing.edits && !hasChanged ? 'no change' : null,
    'aria-current': isCurrent && 'step',
    'data-focus': `step ${listing.name}`,
  };
  const effect = hasChanged && [' ', html('ins', {}, `+${count(added)}`), ' ', html('del', {}, `−${count(removed)}`)];
  return subject.link('passes', listing.name, attributes, listing.name, effect);
}

/** @param {Subject} subject @param {Listing} before @param {Listing} after */
function passPanes(subject, before, after) {
  if (after.language === 'text') return { panes: [new Pane(subject, 'after', after.name, after)], buttons: [] };
  const aligned = after.edits && alignedRows(before, after, after.edits);
  const panes = [
    new Pane(subject, 'before', before.name, before, aligned?.sides[0]),
    new Pane(subject, 'after', after.name, after, aligned?.sides[1]),
  ];
  return { panes, buttons: aligned ? tieTogether(subject, panes, aligned.changes) : [] };
}

/** The index of the first pass that changed what is chosen, or else anything. @param {Subject} subject */
function firstChange({ listings, chosen }) {
  let first;
  for (const [index, listing] of listings.entries()) {
    if (!listing.edits || listing.unchanged) continue;
    const { sides } = alignedRows(listings[index - 1], listing, listing.edits);
    const changed = sides.flat().filter(row => row.change);
    if (changed.length === 0) continue;
    first ??= index;
    if (!chosen) break;
    if (listing.language === 'ir' && changed.some(row => row.site !== null && chosen.sites.has(row.site))) return index;
  }
  return first ?? 1;
}

/** @param {Subject} subject @param {string | undefined} chosen */
export function passesTab(subject, chosen) {
  const { listings, brief } = subject;
  if (subject.compilation.baseline) {
    return [empty('The baseline compiler has no passes: it goes from bytecode straight to machine code.')];
  }
  if (listings.length < 2) return [empty('The compilation ended before it had any IR.')];
  const lastFinished = listings.findLastIndex(listing => !FINDINGS.has(listing.name));
  const usual = () => (brief.crashed || !brief.faithful ? lastFinished : firstChange(subject));
  const named = listings.findIndex(listing => listing.name === chosen);
  const index = Math.max(1, named >= 0 ? named : usual());
  const after = listings[index];
  // Which pass is the usual one depends on the choice, so the address must name it.
  if (named < 0) record(subject.address('passes', after.name), false);
  const { panes, buttons } = passPanes(subject, listings[index - 1], after);

  /** @type {HTMLElement[]} */
  const steps = listings.slice(1).map(listing => stepLink(subject, listing, listing === after));
  if (brief.crashed) steps.splice(lastFinished, 0, html('span', { class: 'step crash' }, `${brief.crashed} crashed`));
  /** @param {string} text @param {string} title @param {string} shortcut @param {number} target */
  const arrow = (text, title, shortcut, target) => {
    const state = { disabled: target < 1 || target >= listings.length, 'data-key': shortcut };
    return button(text, title, () => go(subject.address('passes', listings[target].name)), state);
  };
  const elements = panes.map(pane => pane.element);
  return [
    html('div', { class: 'steps' }, steps),
    toolbar(
      arrow('←', 'Previous pass', 'ArrowLeft', index - 1),
      arrow('→', 'Next pass', 'ArrowRight', index + 1),
      html('span', { class: 'grow' }, after.meaning ?? PASS_MEANINGS[after.name]),
      buttons,
    ),
    split('across', 'passes', elements),
    html('footer', {}, after.edits && changeKeys('removed', 'added'), markKeys(subject)),
  ];
}
