// The calls and refusals. The page keeps them all, and draws the latest that fit the filter.

import { byId, commandButton, element, inputById, longText, timeOfDay } from './elements.js';
import { showList } from './lists.js';

/**
 * @typedef {object} Entry
 * @property {string} time
 * @property {string} event
 * @property {boolean} refused
 * @property {string} text
 * @property {number} [number] by which it can be allowed
 * @property {number} [call]
 * @property {number} [status]
 * @property {number} [took] in milliseconds
 * @property {string} [changed]
 */

const PAGE = 200;
/** @type {Entry[]} */
const entries = [];
/** @type {Map<number, Entry>} */
const calls = new Map();
let shown = PAGE;
let ended = false;

/** @param {Entry} entry */
function outcomeOf({ status, took = 0 }) {
  if (status === undefined) return element('span', 'outcome', ended ? 'did not end' : 'running…');
  const time = took < 1000 ? `${took} ms` : `${(took / 1000).toFixed(1)} s`;
  return element('span', `outcome ${status === 0 ? 'added' : 'warning'}`, `${status === 0 ? 'done' : `status ${status}`}, ${time}`);
}

/** @param {Entry} entry */
function entryRow(entry) {
  const { time, event, refused, text, number, changed } = entry;
  const row = element('li', refused ? 'refused' : '', timeOfDay(time), element('span', 'kind', event), longText(text));
  if (event === 'call') row.append(outcomeOf(entry));
  if (event === 'refusal' && number) row.append(commandButton(`allow ${number}`));
  if (changed) row.append(element('small', '', changed));
  return row;
}

export function showJournal() {
  const wanted = inputById('search').value.toLowerCase();
  const onlyRefusals = inputById('only-refusals').checked;
  const found = entries.filter(({ refused, event, text, changed = '' }) =>
    (refused || !onlyRefusals) && (!wanted || `${event} ${text} ${changed}`.toLowerCase().includes(wanted)));
  byId('journal').dataset.empty = entries.length ? 'Nothing fits the filter.' : 'Nothing has happened yet.';
  showList('journal', found.slice(-shown).reverse().map((entry) => ({ ...entry, ended })), entryRow);
  byId('earlier').hidden = found.length <= shown;
  byId('earlier').textContent = `Show earlier ones (${found.length - shown} more)`;
}

/**
 * @param {Entry[]} news
 * @param {boolean} sessionEnded
 */
export function addEntries(news, sessionEnded) {
  ended = sessionEnded;
  for (const entry of news) {
    const call = calls.get(entry.call ?? 0);
    if (entry.event !== 'exit') entries.push(entry);
    else if (call) Object.assign(call, { status: entry.status, took: Date.parse(entry.time) - Date.parse(call.time) });
    if (entry.event === 'call') calls.set(entry.call ?? 0, entry);
  }
}

/**
 * @param {number} call
 * @param {string} changed
 */
export function noteChanges(call, changed) {
  Object.assign(calls.get(call) ?? {}, { changed });
}

byId('filter').addEventListener('input', () => {
  shown = PAGE;
  showJournal();
});
byId('earlier').addEventListener('click', () => {
  shown += 5 * PAGE;
  showJournal();
});
