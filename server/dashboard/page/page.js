import { startBuilder } from './builder.js';
import { byId, copyButton, element, load, showList, timeOfDay } from './elements.js';

/** @typedef {{ time: string, event: string, text: string, number: number | null }} Entry */
/** @typedef {{ number: number, text: string, reason: string, risk: string | null }} Waiting */
/** @typedef {{ allow: boolean, text: string, once: boolean, saved: boolean, expires: string | null }} Grant */
/** @typedef {{ number: number, time: string, before: string }} Checkpoint */

const POLL_MS = 500;
const CHANGES_MS = 5000;
const KEPT_ENTRIES = 500;
const REFUSED = ['refusal', 'held', 'changed', 'swap', 'drift', 'ref', 'stopped', 'taint'];

/** @param {Entry} entry */
function entryRow({ time, event, text, number }) {
  const row = element('li', REFUSED.includes(event) ? 'refused' : '', timeOfDay(time), element('span', 'kind', event), element('span', 'text', text));
  if (event === 'refusal' && number) row.append(copyButton(`/cordon:allow ${number}`));
  return row;
}

/** @param {Waiting} request */
function requestRow({ number, text, reason, risk }) {
  const row = element('li', '', element('span', 'text', text), copyButton(`/cordon:allow ${number}`), copyButton(`/cordon:deny ${number}`));
  row.append(element('small', '', `The agent says: ${reason}`));
  if (risk) row.append(element('small', 'warning', `Warning: ${risk}`));
  return row;
}

/** @param {Grant} grant */
function grantRow({ allow, text, once, saved, expires }) {
  const term = element('span', '', once ? 'one call' : saved ? 'saved' : 'this session');
  if (expires) term.dataset.expires = expires;
  return element('li', '', element('span', 'text', `${allow ? 'allow' : 'deny'} ${text}`), term, copyButton(`/cordon:revoke ${text}`));
}

function showTimeLeft() {
  for (const term of byId('grants').querySelectorAll('span')) {
    if (!term.dataset.expires) continue;
    const seconds = Math.max(0, Math.round((Date.parse(term.dataset.expires) - Date.now()) / 1000));
    term.textContent = `${Math.floor(seconds / 60)}m ${seconds % 60}s left`;
  }
}

async function showChanges() {
  /** @type {{ diff: string, checkpoints: Checkpoint[] }} */
  const { diff, checkpoints } = await load('changes');
  const classes = new Map([['+', 'added'], ['-', 'removed'], ['@', 'hunk']]);
  showList('diff', diff.split('\n'), (line) => element('span', classes.get(line[0]) ?? '', `${line}\n`));
  showList('diff-commands', diff.startsWith('No changes') ? [] : ['/cordon:apply', '/cordon:discard'], copyButton);
  showList('checkpoints', checkpoints.reverse(), ({ number, time, before }) =>
    element('li', '', timeOfDay(time), element('span', 'text', `before ${before}`), copyButton(`/cordon:undo ${number}`)));
}

let offset = 0;
let changesDue = 0;
let building = false;

async function refresh() {
  const { status, project, entries, offset: next } = await load(`live?offset=${offset}`);
  offset = next;
  byId('summary').textContent = `${project} · ${[status.profile, ...status.addons].join(' +')} · ${status.backend} backend`;
  byId('problem').replaceChildren(status.blocked ?? '');
  if (status.tainted) byId('problem').append(`Tainted by ${status.tainted}. /cordon:untaint restores what is suspended.`);
  const journal = byId('journal');
  journal.prepend(...entries.slice(-KEPT_ENTRIES).reverse().map(entryRow));
  while (journal.children.length > KEPT_ENTRIES) journal.lastElementChild?.remove();
  showList('requests', status.requests, requestRow);
  showList('grants', status.grants, grantRow);
  showTimeLeft();
  if (entries.length || (status.jobs.length && Date.now() > changesDue) || !changesDue) {
    changesDue = Date.now() + CHANGES_MS;
    await showChanges();
  }
  if (!building) await startBuilder(status);
  building = true;
}

byId('only-refusals').addEventListener('change', () => byId('journal').classList.toggle('only-refusals'));
for (;;) {
  await refresh().catch((error) => {
    byId('problem').textContent = error instanceof TypeError ? 'The session has ended.' : error.message;
  });
  await new Promise((done) => setTimeout(done, POLL_MS));
}
