// The held changes and the checkpoints, as `diff` and `undo --list` have them.

import { byId, commandButton, element, longText, timeOfDay } from './elements.js';
import { noteChanges } from './journal.js';
import { showList } from './lists.js';
import { load } from './session.js';

/** @typedef {{ path: string, kind: string, marked: string | null, conflict: boolean, patch?: string, apply: string | null, discard: string }} Held */
/** @typedef {{ number: number, call: number | null, time: string, before: string, changes: { kind: string, path: string }[], changed: number }} Checkpoint */

const MOST_FILES = 200;
const MOST_LINES = 400;
const LINE_CLASSES = new Map([['+', 'added'], ['-', 'removed'], ['@', 'hunk']]);

/** @param {Held} change */
function heldRow({ path, kind, marked, conflict, patch, apply, discard }) {
  const row = element('li', '', element('span', 'kind', kind), element('span', 'text', path));
  if (apply) row.append(commandButton(`apply ${apply}`));
  row.append(commandButton(`discard ${discard}`));
  if (marked) row.append(element('small', 'warning', `${apply ? 'It would run outside the sandbox, so read it first' : 'It cannot be applied'} (${marked}).`));
  if (conflict) row.append(element('small', 'warning', 'You have changed it too.'));
  const lines = patch ? patch.split('\n') : [];
  if (lines.length) row.append(element('pre', '', ...lines.slice(0, MOST_LINES).map((line) => element('span', LINE_CLASSES.get(line[0]) ?? '', `${line}\n`))));
  if (lines.length > MOST_LINES) row.append(element('small', '', `${lines.length - MOST_LINES} more lines: `, commandButton(`diff ${discard}`)));
  return row;
}

/** @param {Checkpoint} checkpoint */
function changesOf({ changes, changed }) {
  const named = changes.map(({ kind, path }) => `${kind} ${path}`);
  return [...named, ...(changed > named.length ? [`and ${changed - named.length} more`] : [])].join(', ');
}

/** @param {Checkpoint} checkpoint */
const checkpointRow = (checkpoint) =>
  element('li', '', timeOfDay(checkpoint.time), longText(`before ${checkpoint.before}`), commandButton(`undo ${checkpoint.number}`), element('small', '', changesOf(checkpoint)));

export async function showChanges() {
  /** @type {{ held: Held[], checkpoints: Checkpoint[] }} */
  const { held, checkpoints } = await load('changes');
  showList('held', held.slice(0, MOST_FILES), heldRow);
  byId('held-rest').textContent = held.length > MOST_FILES ? `And ${held.length - MOST_FILES} more, which diff shows.` : '';
  // A plain `apply` leaves out what would run outside.
  showList('held-commands', held.length > 1 ? [...(held.some(({ marked }) => !marked) ? ['apply'] : []), 'discard', 'diff'] : [], commandButton);
  showList('checkpoints', checkpoints.reverse(), checkpointRow);
  for (const checkpoint of checkpoints) noteChanges(checkpoint.call ?? 0, changesOf(checkpoint));
}
