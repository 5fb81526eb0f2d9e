// What each side has written, and what an undo should therefore leave.
//
// A thing is a file or a branch. Its value is a list of slots, or undefined if it does not exist. Each write puts a word
// into one slot that no other write uses, so every word can be traced to its writer.

const same = (a, b) => a?.join() === b?.join();

/** What is left of `now` without the change from `before` to `after`. It is null if somebody else's word is in the way. */
function without({ before, after }, now) {
  if (same(before, after) || same(now, before)) return now;
  if (same(now, after)) return before;
  if (!before || !after || !now) return null;
  const slots = now.map((word, i) => (before[i] === after[i] || word === before[i] ? word : word === after[i] ? before[i] : null));
  return slots.includes(null) ? null : slots;
}

export class Model {
  things = new Map();
  /** For each session, its checkpoints from number 2 on. */
  sessions = { s: [], t: [] };

  set(name, value) {
    const change = { name, before: this.things.get(name), after: value };
    if (value) this.things.set(name, value);
    else this.things.delete(name);
    return change;
  }

  record(session, changes, byUndo = false) {
    if (changes.length > 0) this.sessions[session].push({ changes, byUndo });
  }

  words() {
    return new Set([...this.things.values()].flat());
  }

  since(session, number) {
    return this.sessions[session].slice(number - 2);
  }

  /** Returns the names that could not be taken back. */
  undo(session, number) {
    const runs = new Map();
    for (const { name, before, after } of this.since(session, number).flatMap(({ changes }) => changes).reverse()) {
      const list = runs.get(name) ?? [];
      if (list.length > 0 && same(list.at(-1).before, after)) list.at(-1).before = before;
      else list.push({ before, after });
      runs.set(name, list);
    }
    const conflicts = [];
    const changes = [];
    for (const [name, list] of runs) {
      const result = list.reduce((now, change) => (now === null ? null : without(change, now)), this.things.get(name));
      if (result === null) conflicts.push(name);
      else if (!same(result, this.things.get(name))) changes.push(this.set(name, result));
    }
    this.record(session, changes, true);
    return conflicts;
  }
}
