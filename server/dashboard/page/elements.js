// Everything from the session goes into the page as text, never as markup.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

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

/**
 * @param {string} label
 * @param {string} text
 */
export function copyButton(label, text = label) {
  const button = element('button', 'copy', label);
  button.setAttribute('aria-label', label === text ? `Copy ${text}` : label);
  button.addEventListener('click', async () => {
    const copied = await navigator.clipboard.writeText(text).then(() => true, () => false);
    button.dataset.said = copied ? 'copied' : 'not copied: select it by hand';
    byId('copied').textContent = `${copied ? 'Copied' : 'Could not copy'} ${label}`;
    setTimeout(() => delete button.dataset.said, 2500);
  });
  return button;
}

/** What the human types around a verb. It differs between an agent and a terminal. */
export const form = { before: '/cordon:', after: '' };

/** @param {string} words */
export const commandButton = (words) => copyButton(`${form.before}${words}${form.after}`);

/** @param {string} iso */
export const timeOfDay = (iso) => element('time', '', new Date(iso).toLocaleTimeString([], { hour12: false }));

/**
 * A long text shows its start, and the rest on demand.
 * @param {string} text
 */
export function longText(text) {
  const shown = 140;
  const letters = [...text.slice(0, 4 * shown)];
  if (letters.length <= shown) return element('span', 'text', text);
  return element('details', 'text', element('summary', '', `${letters.slice(0, shown).join('')}…`), element('div', '', text));
}
