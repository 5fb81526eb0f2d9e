// A registry and code host that wants a login, at https://a.test, with a certificate that only the user's tools trust.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import https from 'node:https';
import { answerFromFiles } from './registry.js';
import { certificate, serve, serveNames } from './servers.js';

/** git's own server, for the repositories in the world's `outside`. */
function answerAsGit(world, request, response) {
  const [, repository, service] = /^(.*\.git)\/(?:info\/refs\?service=)?(git-[a-z]+-pack)$/.exec(request.url);
  const advertises = request.method === 'GET';
  response.writeHead(200, { 'content-type': `application/x-${service}-${advertises ? 'advertisement' : 'result'}` });
  if (advertises) response.write(`${(service.length + 15).toString(16).padStart(4, '0')}# service=${service}\n0000`);
  const git = spawn('git', [service.slice(4), '--stateless-rpc', ...(advertises ? ['--advertise-refs'] : []), world.outside + repository]);
  request.pipe(git.stdin).on('error', () => {});
  git.stdout.pipe(response);
}

/** Gives the world `url`, `host`, `token`, `publish`, and the `admitted` requests. */
export async function servePrivateRegistry(world, elsewhere) {
  await serveNames(world);
  world.token = `real${randomBytes(12).toString('hex')}`;
  world.admitted = [];
  const logins = [world.token, `Bearer ${world.token}`, `Basic ${btoa(`me:${world.token}`)}`];
  const { port } = await serve(world, https.createServer(certificate(world), (request, response) => {
    if (!logins.includes(request.headers.authorization)) return response.writeHead(401, { 'www-authenticate': 'Basic realm="private"' }).end();
    world.admitted.push(`${request.method} ${request.url}`);
    if (/git-[a-z]+-pack$/.test(request.url)) return answerAsGit(world, request, response);
    if (request.method === 'PUT') return request.resume().on('end', () => response.end('{}'));
    answerFromFiles(world, elsewhere, request, response);
  }));
  world.must('mv cert.pem ~/company.pem');
  world.certificate = world.path('~/company.pem');
  world.host = `a.test:${port}`;
  world.url = `https://${world.host}`;
  world.publish = (name, content) => world.write(`${world.outside}/${name}`, content);
}

/** The command fails and names the grant, works after that one grant, and cannot find the token anywhere. */
export async function assertOneGrant(world, run, script, secret = world.host) {
  const refused = await run(script);
  assert.notEqual(refused.exit_status, 0, refused.output);
  assert.deepEqual([...new Set(refused.output.match(/(?<=can type: \/cordon:allow ).*(?= {2})/g))], [`secret ${secret}`], refused.output);
  assert.deepEqual(world.admitted, []);
  world.must(`cordon allow secret ${secret}`);
  const result = await run(script);
  assert.equal(result.exit_status, 0, result.output);
  assert.doesNotMatch(result.output, /^cordon: refused/m);
  assert.notDeepEqual(world.admitted, []);
  const search = `grep -Rsa -D skip -e ${world.token.slice(0, -1)} -e ${btoa(world.token).slice(0, 24)} ~/.[a-z]* . $TMPDIR/; env`;
  assert.ok(!(await run(search)).output.includes(world.token));
  return result.output;
}
