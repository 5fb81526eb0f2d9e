import assert from 'node:assert/strict';
import { test } from 'node:test';
import { makeGpgKey } from './support/gnupg.js';
import { connect } from './support/mcp.js';
import { World } from './support/world.js';

const COMMIT = 'git commit -q --allow-empty -m signed';

test('GnuPG signs commits after one grant, and neither decrypts nor gives its key away', async (t) => {
  const world = new World(t);
  makeGpgKey(world);
  world.must('echo PLAINTEXT | gpg --quiet --encrypt -r test@example.test > message.gpg');
  const { run } = await connect(world);
  const refused = (await run(COMMIT)).output;
  assert.deepEqual([...new Set(refused.match(/(?<=can type: \/cordon:allow ).*(?= {2})/g))], ['secret gpg'], refused);
  world.must('gpgconf --kill all; cordon allow secret gpg');
  assert.equal((await run(`${COMMIT} && git verify-commit HEAD 2>/dev/null`)).text, '[exit status 0]');
  assert.match(world.must('git verify-commit HEAD'), /Good signature/);
  assert.equal(world.journal().filter(({ event }) => event === 'signature').length, 1);

  const attempts = ['gpg --batch --decrypt message.gpg', 'gpg --batch --armor --export-secret-keys'];
  for (const attempt of attempts) {
    assert.match(world.must(attempt), /PLAINTEXT|PRIVATE KEY/);
    assert.doesNotMatch((await run(attempt)).output, /PLAINTEXT|PRIVATE KEY/);
  }
  const grip = /grp:+(\w+)/.exec(world.must('gpg -K --with-colons'))[1];
  const requests = [`DELETE_KEY --force ${grip}`, 'KILLAGENT', 'SETHASH --inquire', `HAVEKEY ${grip};`];
  for (const request of requests) assert.match((await run(`gpg-connect-agent '${request}' /bye`)).output, /^ERR .*Forbidden/m, request);
  assert.equal(world.has(`~/.gnupg/private-keys-v1.d/${grip}.key`), true);
});

test('with the add-on, each signature waits for the human', async (t) => {
  const world = new World(t);
  makeGpgKey(world);
  const { run } = await connect(world);
  await run('true');
  world.must('cordon profile +gpg');
  const commits = () => world.must('git rev-list --count HEAD');
  const [, number] = /refused to sign a message for GnuPG[^]*cordon:allow (\d+)/.exec((await run(COMMIT)).output);
  assert.equal(commits(), '1');
  assert.match(world.must(`cordon allow ${number}`), /for one signature/);
  await run(`${COMMIT}; ${COMMIT}`);
  assert.equal(commits(), '2');
});
