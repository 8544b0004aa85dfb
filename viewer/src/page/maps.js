// The Maps tab: a body's stack maps, between its bytecode and its machine code.

import { markKeys } from './code.js';
import { empty, hex, html, key } from './dom.js';
import { Pane } from './pane.js';
import { split } from './split.js';
import { rowsOf } from './subject.js';

/** @import { Subject } from './subject.js' */

/** A safepoint with an empty map need not be listed, and the one at fault may be such. @param {Subject} subject @param {Listing} maps */
function mapRows({ marks }, maps) {
  const rows = rowsOf(maps);
  const blamed = marks.suspects.find(suspect => suspect.safepoint !== null);
  if (typeof blamed?.safepoint !== 'number') return rows;
  const { site, safepoint } = blamed;
  const heading = `safepoint 0x${hex(safepoint)}:`;
  if (rows.some(row => row.text.startsWith(heading))) return rows;
  const next = rows.findIndex(row => row.site !== null && Number.parseInt(row.text.split(' ')[1], 16) > safepoint);
  return rows.toSpliced(next < 0 ? rows.length : next, 0, { site, number: null, text: `${heading} none` });
}

/** @param {Subject} subject */
export function mapsTab(subject) {
  const { bytecode, ran, marks } = subject;
  const { maps } = subject.compilation;
  if (!maps) return [empty('This body keeps no reference in its frame, so it has no stack maps.')];
  const left = [
    new Pane(subject, 'Stack maps', 'Stack maps', maps, mapRows(subject, maps)).element,
    new Pane(subject, 'Bytecode', 'Bytecode', bytecode).element,
  ];
  const right = ran ? [new Pane(subject, 'Assembly', 'Assembly', ran).element] : [];
  return [
    split('across', 'maps', [split('down', 'maps left', left), ...right]),
    html(
      'footer',
      {},
      marks.suspects.length > 0 && !marks.has('fault') && key('fault', 'the bad reference'),
      markKeys(subject),
      html('span', {}, 'A slot is named by its distance below the frame pointer, and a safepoint by where it returns.'),
    ),
  ];
}
