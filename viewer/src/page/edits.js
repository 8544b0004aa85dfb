// What differs between two lists of lines. Any two bodies may be compared, so the page works that out itself.

/** The search takes memory in the square of the differences, so it gives up at this many. */
const MOST_DIFFERENCES = 4000;

/**
 * The fewest edits from one list to the other, after Myers, unless they are too many. Round `d` has, for each diagonal
 * `k = x - y` at `k + d`, the furthest `x` that `d` removals and additions reach.
 * @param {string[]} before @param {string[]} after @returns {Edit[] | null}
 */
export function editsBetween(before, after) {
  /** @type {Int32Array[]} */
  const rounds = [];
  for (let d = 0; d <= MOST_DIFFERENCES; d++) {
    const furthest = new Int32Array(2 * d + 1);
    rounds.push(furthest);
    for (let k = -d; k <= d; k += 2) {
      let x = d === 0 ? 0 : lastEdit(rounds, d, k).x;
      while (x < before.length && x - k < after.length && before[x] === after[x - k]) x++;
      furthest[k + d] = x;
      if (x >= before.length && x - k >= after.length) return editsOfPath(rounds, k);
    }
  }
  return null;
}

/** The edit that leads to a diagonal, and where on it that ends. @param {Int32Array[]} rounds @param {number} d @param {number} k */
function lastEdit(rounds, d, k) {
  /** @param {number} diagonal */
  const reached = diagonal => rounds[d - 1][diagonal + d - 1];
  const isAddition = k === -d || (k !== d && reached(k - 1) < reached(k + 1));
  return { isAddition, x: isAddition ? reached(k + 1) : reached(k - 1) + 1 };
}

/** Goes back from the end. @param {Int32Array[]} rounds @param {number} lastDiagonal */
function editsOfPath(rounds, lastDiagonal) {
  /** @type {Edit[]} */
  const edits = [[0, 0, 0]];
  let k = lastDiagonal;
  for (let d = rounds.length - 1; d > 0; d--) {
    const { isAddition, x } = lastEdit(rounds, d, k);
    const kept = rounds[d][k + d] - x;
    if (kept > 0) {
      edits[edits.length - 1][0] = kept;
      edits.push([0, 0, 0]);
    }
    edits[edits.length - 1][isAddition ? 2 : 1]++;
    k += isAddition ? 1 : -1;
  }
  edits[edits.length - 1][0] = rounds[0][0];
  return edits.reverse();
}
