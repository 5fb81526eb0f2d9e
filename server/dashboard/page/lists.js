// Lists that change under the reader. A row whose data is the same stays in place, and so keeps the keyboard's focus.

import { byId, form } from './elements.js';

/** @type {WeakMap<Element, string>} */
const keys = new WeakMap();

/** @param {HTMLElement} list */
const controlsOf = (list) => /** @type {HTMLElement[]} */ ([...list.querySelectorAll('button, summary')]);

/**
 * The whole list is one stop for Tab.
 * @param {HTMLElement} list
 */
function leaveOneStop(list) {
  const controls = controlsOf(list);
  const stop = controls.find((each) => each === document.activeElement) ?? controls[0];
  for (const control of controls) control.tabIndex = control === stop ? 0 : -1;
}

/** @param {KeyboardEvent} event */
function moveByArrow(event) {
  const list = /** @type {HTMLElement} */ (event.currentTarget);
  const controls = controlsOf(list);
  const at = controls.indexOf(/** @type {HTMLElement} */ (event.target));
  const next = controls[{ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: controls.length - 1 }[event.key] ?? -1];
  if (!next) return;
  event.preventDefault();
  next.focus();
  leaveOneStop(list);
}

/**
 * @template T
 * @param {string} id
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} render
 */
export function showList(id, items, render) {
  const list = byId(id);
  const focused = controlsOf(list).indexOf(/** @type {HTMLElement} */ (document.activeElement));
  const old = new Map([...list.children].map((row) => [keys.get(row), row]));
  const rows = items.map((item) => {
    const key = JSON.stringify([item, form]);
    const row = old.get(key) ?? render(item);
    old.delete(key);
    keys.set(row, key);
    return row;
  });
  const kept = new Set(rows);
  for (const row of [...list.children].filter((each) => !kept.has(each))) row.remove();
  rows.forEach((row, index) => list.children[index] === row || list.insertBefore(row, list.children[index] ?? null));
  if (focused >= 0 && !list.contains(document.activeElement)) (controlsOf(list)[focused] ?? controlsOf(list).at(-1))?.focus();
  leaveOneStop(list);
  list.addEventListener('keydown', moveByArrow);
  list.dataset.loaded = '';
}
