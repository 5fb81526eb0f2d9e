// What the tests expect of this machine's backend. It is found as in tests/environments.txt, without asking Cordon.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { networkInterfaces } from 'node:os';

/** On a Mac, and on the stand-in for one. */
const onSeatbelt = fs.existsSync('/usr/bin/sandbox-exec');

/** What a command prints when its write is refused. */
export const REFUSED_WRITE = onSeatbelt ? /operation not permitted/i : /read-only file system/i;

export function assertOffline() {
  if (process.platform === 'darwin' && process.env.CORDON_TEST_DISPOSABLE) return;
  assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'a real client runs only in a network namespace of its own');
}
