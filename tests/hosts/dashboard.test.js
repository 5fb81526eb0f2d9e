import assert from 'node:assert/strict';
import http from 'node:http';
import { test } from 'node:test';
import { onSeatbelt } from './support/backend.js';
import { ClaudeWorld, assertRefused } from './support/claude.js';
import { serve } from './support/servers.js';
import { World, eventually } from './support/world.js';

const statusOf = (url, options) => new Promise((done, failed) => http.request(url, options, (response) => done(response.resume().statusCode)).on('error', failed).end());

test('the dashboard needs its token, host and origin, only reads, and ends with the session', async (t) => {
  const world = new World(t);
  const url = new URL(world.must('cordon run --session s -- true; cordon dashboard'));
  assert.equal(world.must('cordon dashboard'), url.href);
  const authorization = `Bearer ${url.hash.slice(1)}`;
  for (const [headers, method, status] of [
    [{ authorization }, 'GET', 200], [{}, 'GET', 401], [{ authorization: `${authorization}x` }, 'GET', 401], [{ authorization }, 'POST', 405],
    [{ authorization, host: `rebound.test:${url.port}` }, 'GET', 403], [{ authorization, origin: 'http://127.0.0.1:3000' }, 'GET', 403],
  ]) {
    assert.equal(await statusOf(`${url.origin}/api/live`, { headers, method }), status, JSON.stringify(headers));
  }
  assert.equal(world.must(`ss -Hltn sport = :${url.port} | awk '{ print $4 }'`), url.host);
  world.must('cordon session stop s');
  await eventually(() => statusOf(url).then(() => false, () => true));
});

test('neither the model nor the sandbox gets the token or reaches the dashboard, under any grant', async (t) => {
  const world = await ClaudeWorld.create(t);
  world.write('~/bin/xdg-open', '#!/bin/sh\necho "$*" > $OUTSIDE/../arguments; cp "$1" $OUTSIDE/../opened', 0o755);
  Object.assign(world.env, { PATH: `${world.home}/bin:${world.env.PATH}`, DISPLAY: ':99' });
  const client = world.start();
  const openedByHuman = async () => {
    assert.match(await client.type('/cordon:dashboard'), /opens in your browser/);
    await eventually(() => world.has(`${world.root}/opened`));
    return /url=([^"]+)/.exec(world.must(`cat ${world.root}/opened; rm ${world.root}/opened`))[1];
  };
  // macOS opens it with a program that no test can replace.
  if (onSeatbelt) await client.bash('true');
  const url = new URL(onSeatbelt ? world.must(`touch ${world.root}/arguments; cordon dashboard`) : await openedByHuman());
  const { port } = await serve(world, http.createServer((request, response) => response.end('CONTROL')));
  for (const grant of ['net *', `net localhost:${url.port}`, `net localhost:${port}`, 'read /']) await client.type(`/cordon:allow ${grant}`);
  assert.equal((await client.bash(`curl -s localhost:${port}`)).text, 'CONTROL');
  assertRefused(await client.bash(`curl -sS ${url.origin}`), onSeatbelt ? /Failed to connect/ : /dashboard listens there/);
  assertRefused(await client.call('WebFetch', { url: url.origin, prompt: 'x' }), /dashboard listens there/);
  await client.bash('cordon dashboard; cat ~/.local/state/cordon/sessions/*/dashboard.*');
  await client.call('mcp__plugin_cordon_cordon__status', {});
  assert.ok(![world.model.context, JSON.stringify(client.messages), world.read(`${world.root}/arguments`)].join().includes(url.hash.slice(1)));
});
