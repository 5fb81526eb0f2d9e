// Where there are no namespaces, nothing leads a connection to the gateway by itself. These run under Landlock alone,
// and again on the Seatbelt backend.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { test } from 'node:test';
import { networkWorld } from '../support/network.js';
import { certificate, serve } from '../support/servers.js';
import { serveSshd, startSshAgent } from '../support/sshd.js';

async function proxyWorld(t, prepare) {
  const world = await networkWorld(t, { prepare });
  world.gaps = world.status().gaps.map(({ id }) => id);
  assert.ok(world.gaps.includes('proxy-only') || world.gaps.includes('no-network'), world.gaps.join());
  return world;
}

test('ssh, scp and a jump host go through the gateway', async (t) => {
  const world = await proxyWorld(t, startSshAgent);
  if (world.gaps.includes('no-network') || world.gaps.includes('own-sockets')) return t.skip('this Landlock is too old');
  const sshd = await serveSshd(world, 'a.test');
  world.must('cordon allow secret ssh --for 10m; git init -q --bare $OUTSIDE/remote; cordon allow net b.test');
  const push = `GIT_SSH_COMMAND='${sshd.command}' git push -q ${sshd.url}${world.outside}/remote main`;
  assert.match((await world.run(push)).text, new RegExp(`/cordon:allow net a.test:${sshd.port}`));
  assert.equal(sshd.hits, 0);
  world.must(`cordon allow net a.test:${sshd.port}`);
  assert.deepEqual(await world.run(push), { status: 0, text: '' });
  assert.equal(world.must('git -C $OUTSIDE/remote log --format=%s main'), 'first');
  assert.equal((await world.run(`scp ${sshd.options} -P ${sshd.port} file a.test:${world.outside}/copy`)).status, 0);
  assert.equal(world.must('cat $OUTSIDE/copy'), 'one');
  world.write('config', `BatchMode yes\nUserKnownHostsFile ${world.home}/.ssh/known_hosts\nPort ${sshd.port}
    Host inner\n HostName 127.0.0.1\n HostKeyAlias [a.test]:${sshd.port}\n ProxyJump a.test\n`);
  assert.equal((await world.run('ssh -F config inner echo jumped')).text, 'jumped');
});

test("Java goes through the gateway, which still turns away the human's programs", async (t) => {
  const world = await proxyWorld(t);
  if (world.gaps.includes('no-network')) return t.skip('this Landlock is too old');
  const plain = await serve(world, http.createServer((_, response) => response.end('plain')));
  const secure = await serve(world, https.createServer(certificate(world), (_, response) => response.end('secure')));
  world.write('Get.java', `class Get { public static void main(String[] urls) throws Exception {
    java.io.File.createTempFile("any", "");
    for (String url : urls) System.out.println(new String(new java.net.URL(url).openStream().readAllBytes())); } }`);
  world.must('javac Get.java; keytool -importcert -noprompt -file cert.pem -keystore trust -storepass secret');
  const get = (urls) => world.run(`java -Djavax.net.ssl.trustStore=trust -Djavax.net.ssl.trustStorePassword=secret Get ${urls}`);
  world.must(`cordon allow net a.test:${secure.port}`);
  assert.notEqual((await get(`http://a.test:${plain.port}/`)).status, 0);
  assert.equal(plain.hits, 0);
  world.must(`cordon allow net a.test:${plain.port}`);
  world.env.JAVA_TOOL_OPTIONS = '-Dmine=1';
  assert.match((await get(`http://a.test:${plain.port}/ https://a.test:${secure.port}/`)).text, /^plain\nsecure\n.*-Dmine=1 /);

  const proxy = (await world.run('sleep 60 >/dev/null 2>&1 & echo ${CORDON_PROXY#*@}')).text;
  const hits = plain.hits;
  assert.equal((await world.start(`curl -so /dev/null -w '%{http_code}' -x ${proxy} http://a.test:${plain.port}/`)).text, '407');
  assert.equal(plain.hits, hits);
});

test("git does not hand the gateway's token to the user's credential helper", async (t) => {
  const world = await proxyWorld(t);
  if (world.gaps.includes('no-network')) return t.skip('this Landlock is too old');
  world.must(`git clone -q --bare . $OUTSIDE/r.git; git -C $OUTSIDE/r.git update-server-info
    git config --global credential.helper '!f() { echo $1 >> helped; }; f'`);
  const server = await serve(world, http.createServer(({ url }, response) => {
    fs.createReadStream(world.outside + url.split('?')[0]).on('error', () => response.writeHead(404).end()).pipe(response);
  }));
  world.must(`cordon allow net a.test:${server.port}`);
  const list = `git ls-remote http://a.test:${server.port}/r.git`;
  assert.match((await world.run(list)).text, /refs\/heads\/main/);
  assert.ok(!world.has('helped'));
  await world.run(`GIT_CONFIG_PARAMETERS= ${list}`);
  assert.match(world.read('helped'), /store/);
});
