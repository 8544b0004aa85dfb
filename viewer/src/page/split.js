// Parts side by side or one above the other, with a handle between each two that the pointer or the arrow keys move.

import { store, stored } from './address.js';
import { html } from './dom.js';

const LEAST_PART = 90;
const KEY_STEP = 24;

/**
 * The sizes are remembered under `name`.
 * @param {'across' | 'down'} direction @param {string} name @param {HTMLElement[]} parts @param {number[]} [shares]
 */
export function split(direction, name, parts, shares = parts.map(() => 1)) {
  const storedAs = `split ${name} ${direction} ${parts.length}`;
  const isAcross = direction === 'across';
  /** @param {number[]} sizes */
  const apply = sizes => {
    const total = sizes.reduce((sum, size) => sum + size);
    for (const [index, part] of parts.entries()) part.style.flex = `${(100 * sizes[index]) / total} 1 0`;
  };

  /** Moves the handle after the part with this index. @param {number} index @param {number} pixels */
  const move = (index, pixels) => {
    const sizes = parts.map(part => part.getBoundingClientRect()[isAcross ? 'width' : 'height']);
    const moved = Math.max(LEAST_PART - sizes[index], Math.min(pixels, sizes[index + 1] - LEAST_PART));
    sizes[index] += moved;
    sizes[index + 1] -= moved;
    apply(sizes);
    store(storedAs, sizes);
  };

  /** @param {number} index */
  const handle = index => {
    const element = html('div', {
      class: 'handle',
      role: 'separator',
      tabindex: 0,
      'aria-label': 'Resize',
      'aria-orientation': isAcross ? 'vertical' : 'horizontal',
    });
    element.addEventListener('pointerdown', event => element.setPointerCapture(event.pointerId));
    element.addEventListener('pointermove', event => {
      if (!element.hasPointerCapture(event.pointerId)) return;
      const { x, y } = element.getBoundingClientRect();
      move(index, isAcross ? event.clientX - x : event.clientY - y);
    });
    element.addEventListener('keydown', event => {
      const way = (isAcross ? ['ArrowLeft', 'ArrowRight'] : ['ArrowUp', 'ArrowDown']).indexOf(event.key);
      if (way < 0) return;
      event.stopPropagation();
      move(index, way === 0 ? -KEY_STEP : KEY_STEP);
    });
    return element;
  };

  apply(stored(storedAs, shares));
  const children = parts.map((part, index) => [index > 0 && handle(index - 1), part]);
  return html('div', { class: `split ${direction}` }, children);
}
