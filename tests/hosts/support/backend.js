// What the tests expect of this machine's backend. It is found as in tests/environments.txt, without asking Cordon.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { networkInterfaces } from 'node:os';

/** On a Mac, and on the stand-in for one. */
export const onSeatbelt = fs.existsSync('/usr/bin/sandbox-exec');

export const onStandIn = onSeatbelt && process.platform === 'linux';

/** Only a recent Node takes a proxy from its environment. */
export const nodeReachesHosts = !onSeatbelt || process.allowedNodeEnvironmentFlags.has('--use-env-proxy');

/** Through a proxy, a name is refused as part of the connection. */
export const refusalOfHost = (name) => new RegExp(`refused to ${onSeatbelt ? 'connect to' : 'look up'} ${name.replaceAll('.', '\\.')}`);

/** What a command prints when its write is refused. */
export const REFUSED_WRITE = onSeatbelt ? /operation not permitted/i : /read-only file system/i;

/** What a write to a protected file comes to. */
export const PROTECTED_WRITE = onSeatbelt ? REFUSED_WRITE : /are held/;

/** The options of a test of something that only Linux has. Elsewhere it is a counted skip. */
export const needs = (what) => ({ skip: onSeatbelt && `Seatbelt has no ${what}` });

export function assertOffline() {
  if (process.platform === 'darwin' && process.env.CORDON_TEST_DISPOSABLE) return;
  assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'a real client runs only in a network namespace of its own');
}
