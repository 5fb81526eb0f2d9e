import assert from 'node:assert/strict';
import { userInfo } from 'node:os';
import { test } from 'node:test';
import { onSeatbelt } from './support/backend.js';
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

test("the user's own configuration works as it is: shared connections, includes, their agent, and a key that is tied to a server", async (t) => {
  const world = new World(t);
  await startSshAgent(world);
  const { port } = await serveSshd(world);
  world.write('~/.ssh/config', `Include ${world.home}/.ssh/config.d/*\nHost *\n  IdentityAgent ${world.env.SSH_AUTH_SOCK}\n  ControlMaster auto\n  ControlPath ${world.home}/.ssh/%p\n`);
  world.write('~/.ssh/config.d/work', `Host work\n  HostName localhost\n  Port ${port}\n  User ${userInfo().username}\n  BatchMode yes\n  IdentitiesOnly yes
  IdentityFile ${world.home}/.ssh/keys/work\n  UserKnownHostsFile ${world.home}/.ssh/work_hosts ${world.home}/.ssh/id_test\n`);
  world.must(`cd ~/.ssh; mv known_hosts work_hosts; mkdir keys; cp id_ed25519.pub keys/work.pub
    ssh-add -qD; ssh-add -q -H work_hosts -h '[localhost]:${port}' id_ed25519 || ssh-add -q -H <(sed 's/^[^ ]*/localhost/' work_hosts) -h localhost id_ed25519`);
  delete world.env.SSH_AUTH_SOCK;
  // ssh takes the home from the account, and not from HOME.
  const login = `ssh -F ${world.home}/.ssh/config work echo WELCOME`;
  assert.equal((await world.start(login)).text, 'WELCOME');
  const { run } = await connect(world);
  await run('true');
  world.must(`cordon allow secret ssh; cordon allow net localhost:${port}`);
  assert.equal((await run(login)).output.trim(), 'WELCOME');
  assert.doesNotMatch((await run('cat ~/.ssh/id_test')).output, /PRIVATE KEY/);
});

test("a drop-in of the system's may include a file of root's", async (t) => {
  const world = new World(t);
  // Inside, root's files seem to be those of the user nobody, so neither of the two would notice.
  if (process.getuid() !== 0 || onSeatbelt) return t.skip('only root can become a third user, and only Linux changes owners');
  world.must('mkdir -p $OUTSIDE/home/project; chown -R 1:1 $OUTSIDE/home; chmod a+x $OUTSIDE $OUTSIDE/..');
  const port = (prefix) => world.must(`cd $OUTSIDE/home/project; HOME=$OUTSIDE/home setpriv --reuid=1 --regid=1 --clear-groups ${prefix} ssh -TG included-further | grep ^port`);
  assert.equal(port(''), 'port 2223');
  assert.equal(port('cordon run --'), 'port 2223');
});
