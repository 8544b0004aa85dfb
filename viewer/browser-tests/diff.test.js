// The page's own diff, which compares two bodies. It needs no browser.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { editsBetween } from '../src/page/edits.js';

/** The length of the longest common subsequence, the slow and plain way. @param {string[]} a @param {string[]} b */
function longestCommon(a, b) {
  let row = Array(b.length + 1).fill(0);
  for (const item of a) {
    const next = [0];
    for (const [index, other] of b.entries())
      next.push(item === other ? row[index] + 1 : Math.max(next[index], row[index + 1]));
    row = next;
  }
  return row[b.length];
}

/** Every list of `a`, `b` and `c` with up to four items. */
const LISTS = [/** @type {string[]} */ ([])];
for (const list of LISTS) if (list.length < 4) LISTS.push(...['a', 'b', 'c'].map(item => [...list, item]));

test('the edits lead from one list to the other, and keep as much as can be kept', () => {
  for (const before of LISTS) {
    for (const after of LISTS) {
      let [x, y, keptInAll] = [0, 0, 0];
      for (const [kept, removed, added] of editsBetween(before, after) ?? []) {
        assert.deepEqual(before.slice(x, x + kept), after.slice(y, y + kept));
        x += kept + removed;
        y += kept + added;
        keptInAll += kept;
      }
      assert.deepEqual([x, y, keptInAll], [before.length, after.length, longestCommon(before, after)]);
    }
  }
});

test('it gives up on long lists that have nothing in common', () => {
  assert.equal(editsBetween(Array(3000).fill('a'), Array(3000).fill('b')), null);
});
