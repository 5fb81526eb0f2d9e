// Everything from the session goes into the page as text, never as markup.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} command */
export function copyButton(command) {
  const button = element('button', '', command);
  button.setAttribute('aria-label', `Copy ${command}`);
  button.addEventListener('click', async () => {
    await navigator.clipboard.writeText(command);
    byId('copied').textContent = `Copied ${command}`;
  });
  return button;
}

/** @param {string} iso */
export const timeOfDay = (iso) => element('time', '', new Date(iso).toLocaleTimeString([], { hour12: false }));

/** @type {Map<string, string>} */
const shown = new Map();

/**
 * Leaves the elements alone while their data is the same, so that they keep the keyboard's focus.
 * @template T
 * @param {string} id
 * @param {T[]} items
 * @param {(item: T) => Node | string} render
 */
export function showList(id, items, render) {
  const key = JSON.stringify(items);
  if (shown.get(id) !== key) byId(id).replaceChildren(...items.map(render));
  shown.set(id, key);
}

const token = location.hash.slice(1) || sessionStorage.getItem('token');
sessionStorage.setItem('token', token ?? '');
history.replaceState(null, '', '/');

/** @param {string} path */
export async function load(path) {
  const response = await fetch(`api/${path}`, { headers: { authorization: `Bearer ${token}` } });
  if (response.status === 401) throw new Error('Open the address that `cordon dashboard` prints.');
  const view = await response.json();
  if (!response.ok) throw new Error(view.error);
  return view;
}
