import assert from 'node:assert/strict';
import { userInfo } from 'node:os';
import { test } from 'node:test';
import { connect } from './support/mcp.js';
import { serveSshd, startSshAgent } from './support/sshd.js';
import { World } from './support/world.js';

async function sshWorld(t, prepare = () => {}) {
  const world = new World(t);
  prepare(world);
  await startSshAgent(world);
  world.must(`git config --global gpg.format ssh; git config --global user.signingkey ~/.ssh/id_ed25519.pub
    echo "test@example.test $(cat ~/.ssh/id_ed25519.pub)" > ~/.ssh/allowed_signers`);
  return { world, ...(await connect(world)) };
}

const signatures = (world) => world.journal().filter(({ event }) => event === 'signature');

test('a signed commit is refused with a hint and works after one grant, and the private key stays hidden', async (t) => {
  const { world, run } = await sshWorld(t);
  const sign = 'git commit -q --allow-empty -S -m signed';
  world.write('.cordon.json', { extends: ['ssh'] });
  assert.notEqual((await run('cat ~/.ssh/id_ed25519.pub')).exit_status, 0);
  assert.match((await run(sign)).output, /refused to use the user's ssh keys[^]*\/cordon:allow secret ssh/);
  world.must('cordon allow secret ssh --for 10m');
  assert.equal((await run(sign)).exit_status, 0);
  world.must('git -c gpg.ssh.allowedSignersFile=~/.ssh/allowed_signers verify-commit HEAD');
  assert.doesNotMatch((await run('cat ~/.ssh/id_ed25519')).output, /PRIVATE KEY/);
  assert.deepEqual(signatures(world).map(({ key, purpose }) => [key, purpose]), [[world.must('ssh-add -l').split(' ')[1], 'a message for git']]);

  assert.equal((await run('ssh-add -l')).output.trim(), world.must('ssh-add -l'));
  for (const change of ['ssh-add -D', 'ssh-keygen -qt ed25519 -N "" -f /tmp/k && ssh-add /tmp/k']) assert.notEqual((await run(change)).exit_status, 0);
  assert.equal(world.must('ssh-add -l | wc -l'), '1');
  world.must('cordon revoke all');
  assert.notEqual((await run('SSH_AUTH_SOCK=/tmp/.cordon-ssh-agent ssh-add -l | grep SHA256')).exit_status, 0);
});

test("the agent's first client is served while the gateway still reads a large bundle of certificates", async (t) => {
  const { world, run } = await sshWorld(t, (each) => {
    each.write('~/.config/cordon/profiles/api.json', { extends: ['default', 'ssh'], secrets: { TOKEN: { from: { env: 'SOURCE' }, hosts: ['a.test'] } } });
    each.write(`${each.outside}/all.pem`, `-----BEGIN CERTIFICATE-----\n${'AAAA\n'.repeat(200_000)}-----END CERTIFICATE-----\n`);
    Object.assign(each.env, { CORDON_PROFILE: 'api', SOURCE: 'value', SSL_CERT_FILE: `${each.outside}/all.pem` });
  });
  await run('true');
  world.must('cordon allow secret TOKEN');
  assert.equal((await run('ssh-add -l')).output.trim(), world.must('ssh-add -l'));
});

test('pushing to a real sshd needs an approval for each signature', async (t) => {
  const { world, run } = await sshWorld(t);
  const { port, url, command } = await serveSshd(world);
  world.must('git init -q --bare $OUTSIDE/remote');
  await run('true');
  world.must(`cordon profile +ssh; cordon allow net localhost:${port}`);
  const push = (branch) => run(`GIT_SSH_COMMAND='${command}' git push -q ${url}${world.outside}/remote main:${branch}`);
  const branches = () => world.must('git -C $OUTSIDE/remote for-each-ref --format="%(refname:short)"');

  const [, number] = new RegExp(`refused to sign a login as ${userInfo().username} with the key SHA256:[^]*cordon:allow (\\d+)`).exec((await push('one')).output);
  assert.equal(branches(), '');
  assert.match(world.must(`cordon allow ${number}`), /for one signature/);
  assert.equal((await push('one')).text, '[exit status 0]');
  await push('two');
  assert.equal(branches(), 'one');
  world.must(`cordon allow ${number} --for 10m`);
  for (const branch of ['two', 'three']) await push(branch);
  assert.equal(branches(), 'one\nthree\ntwo');
  assert.equal(signatures(world).length, 3);
});
