// A list of hundreds of links is one stop for the Tab key. The arrow keys move within it.

/** @param {Element} row */
function linksOf(row) {
  const links = row.matches('a') ? [row] : [...row.querySelectorAll('a')];
  return /** @type {HTMLElement[]} */ (links.filter(link => link.matches('[href]:not(.pole)')));
}

/** @param {Element} row @param {Element} list */
const isScrolledPast = (row, list) => row.getBoundingClientRect().top < list.getBoundingClientRect().top;

/**
 * ↓, ↑, Home and End go from row to row, and → and ← through the links of one. Links must have a `tabindex` of -1.
 * @param {HTMLElement} list @param {string} rowSelector
 */
export function moveWithArrows(list, rowSelector) {
  list.tabIndex = 0;
  list.addEventListener('keydown', event => {
    const focused = /** @type {HTMLElement} */ (event.target);
    if (event.altKey || event.ctrlKey || event.metaKey || (focused.matches('input') && event.key !== 'ArrowDown'))
      return;
    const all = /** @type {HTMLElement[]} */ ([...list.querySelectorAll(rowSelector)]);
    const rows = all.filter(row => !row.hidden && linksOf(row).length > 0);
    const index = rows.findIndex(row => row.contains(focused));
    const firstInView = rows.findIndex(row => !isScrolledPast(row, list));
    /** @type {Record<string, number | undefined>} */
    const rowTargets = {
      ArrowDown: index < 0 ? firstInView : index + 1,
      ArrowUp: index < 0 ? firstInView : index - 1,
      Home: 0,
      End: rows.length - 1,
    };
    const row = rowTargets[event.key];
    const way = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (row !== undefined) {
      if (row in rows) linksOf(rows[row])[0].focus();
    } else if (way && index >= 0) {
      const links = linksOf(rows[index]);
      links[links.indexOf(focused) + way]?.focus();
    } else {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  });
}
