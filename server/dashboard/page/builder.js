import { byId, copyButton, element, load, showList } from './elements.js';

/** @typedef {{ name: string, description: string, base: boolean }} Profile */

/** @param {string} name */
const chosen = (name) => new FormData(/** @type {HTMLFormElement} */ (byId('builder'))).getAll(name).join(',');

async function showResult() {
  const query = new URLSearchParams({ profile: chosen('profile'), addons: chosen('addon') });
  const built = await load(`profile?${query}`).catch((error) => ({ warnings: [error.message] }));
  if (query.get('profile') !== chosen('profile') || query.get('addons') !== chosen('addon')) return;
  showList('built-command', built.command ? [built.command] : [], copyButton);
  showList('built-warnings', built.warnings ?? [], (text) => element('li', '', text));
  for (const part of ['profile', 'policy', 'seatbelt']) byId(`built-${part}`).textContent = built[part] ?? '';
}

/** @param {{ profile: string, addons: string[] }} status */
export async function startBuilder(status) {
  /** @type {{ available: Profile[] }} */
  const { available } = await load('profile');
  for (const { name, description, base } of available) {
    const input = Object.assign(document.createElement('input'), {
      type: base ? 'radio' : 'checkbox',
      name: base ? 'profile' : 'addon',
      value: name,
      checked: name === status.profile || status.addons.includes(name),
    });
    byId(base ? 'bases' : 'addons').append(element('label', '', input, ` ${name} `, element('small', '', description)));
  }
  byId('builder').addEventListener('change', showResult);
  await showResult();
}
