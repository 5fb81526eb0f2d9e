import { showBuilder } from './builder.js';
import { showChanges } from './changes.js';
import { byId, commandButton, element, form } from './elements.js';
import { addEntries, showJournal } from './journal.js';
import { showList } from './lists.js';
import { load } from './session.js';

/** @typedef {{ number: number, text: string, reason?: string, risk?: string | null }} Waiting */
/** @typedef {{ allow: boolean, text: string, words: string, once: boolean, saved: boolean, expires: string | null }} Grant */

const POLL_MS = 500;
const CHANGES_MS = 1500;

/** @param {Waiting} request */
function waitingRow({ number, text, reason, risk }) {
  const row = element('li', '', element('span', 'text', text), commandButton(`allow ${number}`), commandButton(`deny ${number}`));
  row.append(element('small', '', reason ? `The agent asks, and says: ${reason}` : 'It was refused.'));
  if (risk) row.append(element('small', 'warning', `Warning: ${risk}`));
  return row;
}

/** @param {Grant} grant */
function grantRow({ allow, text, words, once, saved, expires }) {
  const term = element('span', '', once ? 'one call' : saved ? 'saved' : 'this session');
  if (expires) term.dataset.expires = expires;
  return element('li', '', element('span', 'text', `${allow ? 'allow' : 'deny'} ${text}`), term, commandButton(`revoke ${words}`));
}

function showTimeLeft() {
  for (const term of byId('grants').querySelectorAll('span')) {
    if (!term.dataset.expires) continue;
    const seconds = Math.max(0, Math.round((Date.parse(term.dataset.expires) - Date.now()) / 1000));
    term.textContent = `${Math.floor(seconds / 60)}m ${seconds % 60}s left`;
  }
}

/**
 * @param {string} text
 * @param {boolean} isStale whether the panels may no longer be true
 */
function showProblem(text, isStale) {
  if (byId('problem').textContent !== text) byId('problem').textContent = text;
  document.body.classList.toggle('stale', isStale);
}

let offset = 0;
let changesDue = 0;

/** Returns whether the session has ended. */
async function refresh() {
  let view;
  do {
    view = await load(`live?offset=${offset}`);
    offset = view.offset;
    addEntries(view.entries, view.status.ended);
  } while (view.more);
  const { status, project } = view;
  Object.assign(form, view.form);
  byId('summary').textContent = `${project} · ${[status.profile, ...status.addons].join(' +')} · ${status.backend} backend`;
  byId('where').textContent = form.after ? 'a terminal' : 'your agent';
  showJournal();
  showList('requests', status.ended ? [] : [...status.requests, ...status.refusals], waitingRow);
  showList('grants', status.grants, grantRow);
  showTimeLeft();
  // Jobs and the human change files too, with no entry in the journal. On a large project it looks less often.
  if (Date.now() > changesDue || status.ended || view.entries.length) {
    const began = Date.now();
    await showChanges();
    changesDue = Date.now() + (view.entries.length ? 0 : Math.max(CHANGES_MS, 10 * (Date.now() - began)));
    showJournal();
  }
  if (status.ended) {
    showProblem('The session has ended, and this is its last state. Its held changes and checkpoints are still there for the commands below.', true);
    return true;
  }
  showProblem(status.blocked ?? (status.tainted ? `The agent has read ${status.tainted}, so some access is suspended until you type ${form.before}untaint${form.after}.` : ''), false);
  await showBuilder(status);
  return false;
}

const failed = (/** @type {Error} */ error) => showProblem(error.message, true);
while (!(await refresh().catch(failed))) await new Promise((done) => setTimeout(done, POLL_MS));
