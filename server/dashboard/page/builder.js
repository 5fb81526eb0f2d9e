// Shows the session's policy, and what another profile or other add-ons would make of it.

import { byId, commandButton, copyButton, element } from './elements.js';
import { showList } from './lists.js';
import { load } from './session.js';

/** @typedef {{ name: string, description: string, base: boolean }} Profile */
/** @typedef {{ profile: string, addons: string[] }} Choice */

/** @type {Choice} The order of add-ons counts, so it is that of the clicks. */
let choice = { profile: '', addons: [] };
/** @type {Choice} */
let inForce = choice;
let builtFor = '';

/** @param {Profile} profile */
function profileRow({ name, description, base }) {
  const input = Object.assign(document.createElement('input'), { type: base ? 'radio' : 'checkbox', name: base ? 'profile' : 'addon', value: name });
  input.addEventListener('change', () => {
    const others = choice.addons.filter((each) => each !== name);
    choice = base ? { ...choice, profile: name } : { ...choice, addons: input.checked ? [...others, name] : others };
    showResult();
  });
  return element('label', '', input, ` ${name} `, element('small', '', description));
}

/** Returns whether it could be loaded. */
async function showResult() {
  const asked = choice;
  const query = new URLSearchParams({ profile: asked.profile, addons: asked.addons.join(',') });
  const built = await load(`profile?${query}`).catch((error) => ({ warnings: [error.message] }));
  if (asked !== choice) return true;
  /** @type {Profile[] | undefined} */
  const available = built.available;
  for (const base of available ? [true, false] : []) showList(base ? 'bases' : 'addons', available?.filter((each) => each.base === base) ?? [], profileRow);
  for (const input of byId('builder').querySelectorAll('input')) input.checked = input.type === 'radio' ? input.value === asked.profile : asked.addons.includes(input.value);
  const isInForce = JSON.stringify(asked) === JSON.stringify(inForce);
  byId('built-title').textContent = `${[asked.profile, ...asked.addons].join(' +')} ${isInForce ? 'is in force, with your grants.' : 'is not in force. To switch:'}`;
  showList('built-command', built.words && !isInForce ? [`profile ${built.words}`] : [], commandButton);
  showList('built-warnings', built.warnings ?? [], (/** @type {string} */ text) => element('li', '', text));
  for (const part of ['profile', 'policy', 'seatbelt']) {
    byId(`built-${part}`).textContent = built[part] ?? '';
    showList(`copy-${part}`, built[part] ? [built[part]] : [], (text) => copyButton('Copy this text', text));
  }
  return Boolean(available);
}

/**
 * It follows the session whenever that changes.
 * @param {Choice & { grants: unknown[] }} status
 */
export async function showBuilder({ profile, addons, grants }) {
  const key = JSON.stringify([profile, addons, grants]);
  if (key === builtFor) return;
  if (JSON.stringify({ profile, addons }) !== JSON.stringify(inForce)) choice = inForce = { profile, addons };
  if (await showResult()) builtFor = key;
}
