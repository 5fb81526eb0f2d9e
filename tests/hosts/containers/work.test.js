// Docker's own client, on the session's engine.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { test } from 'node:test';
import { containerWorld, needsEngine, needsIds, serveImages } from '../support/containers.js';
import { certificate, serve } from '../support/servers.js';
import { eventually } from '../support/world.js';

const lastLine = (text) => text.split('\n').at(-1);

test('run, exec, logs, cp, build, volumes and networks work, and each start is journalled', needsEngine, async (t) => {
  const world = await containerWorld(t);
  assert.equal(await world.works('echo in | docker run --rm -i tiny cat'), 'in');
  assert.equal((await world.run('docker run --rm tiny sh -c "exit 7"')).status, 7);
  world.write('image/Dockerfile', 'FROM tiny\nCOPY page /www/index.html\nRUN echo built >> /www/index.html\nCMD ["sh", "-c", "echo serving; exec httpd -f -h /www"]\n');
  world.write('image/page', 'copied\n');
  await world.works('docker build -t site image; docker network create own; docker run -d --name web --net own -v kept:/v -v $PWD/src:/src:ro site');
  assert.equal(await world.works('docker run --rm --net own tiny wget -qO- http://web'), 'copied\nbuilt');
  assert.equal(await world.works('docker logs web; docker exec web sh -c "cat /src/main; echo data > /v/f"'), 'serving\nsource');
  assert.equal(await world.works('docker cp -q web:/www/index.html got; cat got; docker run --rm -v kept:/v tiny cat /v/f'), 'copied\nbuilt\ndata');
  assert.equal(await world.works(`docker inspect -f '{{range .Mounts}}{{if eq .Type "bind"}}{{.Source}}{{end}}{{end}}' web`), world.path('src'));

  const web = { name: 'web', image: 'docker.io/library/site:latest', mounts: [{ source: world.path('src'), target: '/src', mode: 'read' }] };
  assert.deepEqual(world.status().containers, [web]);
  assert.match(world.must('cordon status'), /containers web from docker.io\/library\/site:latest, ~\/project\/src \(read\)/);
  const starts = world.journal().filter(({ event }) => event === 'container');
  assert.deepEqual(starts.map(({ image }) => image.replace(/.*\/|:.*/g, '')), ['tiny', 'tiny', 'a step of a build', 'site', 'tiny', 'tiny']);
  assert.deepEqual(starts[3].mounts, web.mounts);
});

test("a published port appears to commands at once, and on the human's loopback", needsEngine, async (t) => {
  const world = await containerWorld(t);
  const fetch = 'curl -sS --max-time 5 --retry 3 --retry-all-errors localhost:8080/main';
  assert.match(await world.works(`docker run -d --name web -p 8080:80 -v $PWD/src:/s tiny httpd -f -h /s; ${fetch}`), /\nsource$/);
  assert.equal((await world.start(fetch)).text, 'source');
  assert.deepEqual(world.status().ports, [{ port: 8080, host_port: 8080 }]);
  world.write('~/.config/cordon/profiles/quiet.json', { version: 1, network: { publish: false } });
  world.must('cordon profile +quiet');
  assert.equal(await world.works(fetch), 'source');
  assert.equal((await world.start('curl -s localhost:8080')).status, 7);
  world.must('cordon profile -quiet');
  await world.works('docker kill web');
  await eventually(async () => (await world.run('curl -s localhost:8080')).status === 7 && world.status().ports.length === 0);
});

test('a running container sees what the human and commands save, and they see what it writes', needsEngine, async (t) => {
  const world = await containerWorld(t);
  await world.works('docker run -d --name dev -p 8081:80 -v $PWD:/app -v /app/node_modules tiny httpd -f -h /app');
  const served = async (name) => (await world.start(`curl -s localhost:8081/${name}`)).text;
  for (const name of ['file', 'src/main', 'src/new']) {
    await served(name);
    world.must(`echo by the human > ${name}.new; mv ${name}.new ${name}`);
    await eventually(async () => (await served(name)) === 'by the human');
    assert.equal(await world.works(`sed -i 's/the human/a command/' ${name}; docker exec dev cat /app/${name}`), 'by a command');
  }
  await world.works('docker exec dev sh -c "mkdir /app/out/a /app/node_modules/m; echo made > /app/out/a/f; mv /app/out/a /app/out/b; rm /app/src/new"');
  assert.equal(world.must('git status --short; cat out/b/f; ls -A . node_modules'), ' M file\n?? out/\n?? src/\nmade\n.:\n.git\nfile\nnode_modules\nout\nsrc\n\nnode_modules:');
  assert.equal(fs.statSync(world.path('out/b/f')).uid, process.getuid());
  assert.match((await world.run('docker exec dev touch /app/top')).text, /Read-only file system/);
  assert.match(await world.works('rm -r out; mkdir out'), /out has been replaced, and the container dev has the old one until it is restarted/);
  await world.works('docker restart -t 0 dev; docker exec dev touch /app/out/again; docker run --rm -v $PWD/file:/f tiny sh -c "echo alone > /f"');
  assert.deepEqual([world.has('out/again'), world.read('file')], [true, 'alone\n']);
  const overFile = 'echo from temp > /tmp/c; docker run --rm -v $PWD/out:/o -v /tmp/c:/o/c tiny cat /o/c';
  assert.equal(await world.works(overFile), 'from temp');
});

test('directories in a mount keep their inode numbers, which programs that walk a tree rely on', needsEngine, async (t) => {
  const world = await containerWorld(t, { prepare: (made) => made.must('mkdir src/deep') });
  await world.works('docker run -d --name dev -v $PWD:/app tiny sleep 60');
  const numbers = () => world.works('docker exec dev stat -c %d:%i /app/src/deep /app/.git/refs');
  assert.equal(await numbers(), await numbers());
});

test('under review a container sees the held changes, and cannot write past them', needsEngine, async (t) => {
  const world = await containerWorld(t, { profile: 'review +containers' });
  const { text } = await world.run('echo held > src/main; docker run --rm -v $PWD/src:/s tiny sh -c "cat /s/main; echo x > /s/new"');
  assert.match(text, /^held\n[^]*Read-only file system[^]*changes there are held for review/);
  assert.deepEqual([world.read('src/main'), world.has('src/new')], ['source\n', false]);
});

const AS_DATABASE = 'mkdir -p /d/base; echo rows >> /d/base/table; chown -R 999:999 /d; chmod -R go= /d';

test("files under another id are the user's again afterwards, and undo takes them back", needsIds, async (t) => {
  const world = await containerWorld(t);
  const owners = () => world.must('find data -printf "%U:%G\\n" | sort -u');
  await world.works(`docker run --rm -v $PWD/data:/d tiny sh -c '${AS_DATABASE}'`);
  assert.equal(owners(), `${process.getuid()}:${process.getgid()}`);
  await world.works(`docker run --rm -u 999 -v $PWD/data:/d tiny sh -c 'echo more >> /d/base/table'`);
  assert.equal(world.read('data/base/table'), 'rows\nmore\n');
  world.must('cordon undo');
  assert.equal(world.read('data/base/table'), 'rows\n');
  world.must('cordon undo 2');
  assert.equal(world.has('data'), false);

  await world.works(`docker run -d --name db -v $PWD/data:/d tiny sh -c '${AS_DATABASE}; touch /tmp/ready; sleep 60'; until docker exec db test -e /tmp/ready; do sleep 0.1; done`);
  assert.notEqual(fs.statSync(world.path('data')).uid, process.getuid());
  const number = /(\d+) .*docker run -d/.exec(world.must('cordon undo --list'))[1];
  await world.works('docker stop -t 0 db');
  world.must(`cordon undo ${number}`);
  assert.equal(world.has('data'), false);
});

test("undo leaves what the human saves beside a container", needsEngine, async (t) => {
  const world = await containerWorld(t);
  const during = world.works(`docker run --rm -v $PWD/out:/o tiny sh -c 'touch /o/made; until [ -e /o/go ]; do sleep 0.1; done'`);
  await eventually(() => world.has('out/made'));
  world.must('echo mine >> src/main; touch out/go');
  await during;
  world.must('cordon undo');
  assert.deepEqual([world.has('out/made'), world.read('src/main')], [false, 'source\nmine\n']);

  await world.works('docker run -d -v $PWD/src:/s tiny sleep 60');
  const later = world.works('touch by-call; until [ -e src/go ]; do sleep 0.1; done');
  await eventually(() => world.has('by-call'));
  world.must('echo more >> src/main; touch src/go');
  await later;
  world.must('cordon undo');
  assert.deepEqual([world.has('by-call'), world.read('src/main')], [false, 'source\nmine\nmore\n']);
  assert.match(world.must('cordon undo --list'), /changes while containers ran/);
});

for (const [how, end] of [['ends', 'cordon session stop s'], ['is killed', 'kill -9 $SUPERVISOR']]) {
  test(`containers end when the supervisor ${how}, the user gets their files, and the images stay`, needsIds, async (t) => {
    const world = await containerWorld(t);
    await world.works(`docker run -d --restart always -v $PWD/data:/d -v kept:/v tiny sh -c '${AS_DATABASE}; echo kept > /v/f; chown 999 /v/f; trap "" TERM; sleep 4322'`);
    const runs = () => world.sh('pgrep -fx "sleep 4322"').status === 0;
    await eventually(runs);
    world.must(`SUPERVISOR=${world.supervisor()}; ${end}`);
    await eventually(() => !runs() && world.sh('[ -O data/base/table ] && rm -r data').status === 0);
    const next = 'cordon run --profile containers -- docker run --rm -v kept:/v tiny cat /v/f';
    assert.equal(world.must(next), 'kept');

    world.must('cordon session prune');
    assert.equal(world.must(next), 'kept');
    assert.match(world.must('cordon session prune --containers'), /freed [1-9]/);
    assert.equal(world.must('ls -A ~/.local/state/cordon/containers'), '');
  });
}

test('the images of a deleted project are pruned', needsEngine, async (t) => {
  const world = await containerWorld(t);
  assert.notEqual(world.must('ls -A ~/.local/state/cordon/containers'), '');
  world.must('cd; rm -rf project; cordon session stop s; cordon session prune; mkdir project');
  assert.equal(world.must('ls -A ~/.local/state/cordon/containers'), '');
});

test('an image is pulled from a loopback registry through the gateway, once that is allowed', needsEngine, async (t) => {
  const world = await containerWorld(t);
  await serveImages(world, 5000);
  world.must('cordon allow net localhost:5000');
  await world.works('docker tag tiny localhost:5000/app; docker push localhost:5000/app; docker rmi localhost:5000/app tiny');
  world.must('cordon revoke all');
  const pull = 'docker run -q --rm localhost:5000/app echo pulled';
  assert.notEqual((await world.run(pull)).status, 0);
  world.must('cordon allow net localhost:5000');
  const before = world.journal().length;
  assert.equal(lastLine(await world.works(pull)), 'pulled');
  assert.ok(world.journal().slice(before).some(({ event, host, port }) => event === 'connect' && host === 'localhost' && port === 5000));
});

test("a private registry's login works unseen after one grant, and pushes only after another", needsEngine, async (t) => {
  const password = 'the-registry-password';
  const login = Buffer.from(`me:${password}`).toString('base64');
  const world = await containerWorld(t, {
    prepare: async (made) => {
      made.write(`${made.outside}/key.pem`, certificate(made).key);
      made.env.SSL_CERT_FILE = `${made.outside}/cert.pem`;
      made.must(`mv cert.pem $OUTSIDE; perl -e 'print "me:", crypt("${password}", q($2b$04$) . "s" x 22), "\\n"' > $OUTSIDE/users`);
      made.write('~/.docker/config.json', { auths: { 'a.test:5443': { auth: login }, 'https://index.docker.io/v1/': { auth: login.replace('bWU6', 'bWU6QUFB') } }, detachKeys: 'ctrl-x' });
      await serveImages(made, 5443, {
        REGISTRY_HTTP_TLS_CERTIFICATE: `${made.outside}/cert.pem`,
        REGISTRY_HTTP_TLS_KEY: `${made.outside}/key.pem`,
        REGISTRY_AUTH_HTPASSWD_REALM: 'test',
        REGISTRY_AUTH_HTPASSWD_PATH: `${made.outside}/users`,
      });
    },
  });
  assert.deepEqual(world.status().secrets.map(({ name }) => name).sort(), ['GH_TOKEN', 'a.test:5443', 'auth.docker.io']);
  const tags = () => fs.readdirSync(`${world.outside}/images/docker/registry/v2/repositories/app/_manifests/tags`);
  world.must('cordon allow secret a.test:5443+write');
  await world.works('docker tag tiny a.test:5443/app:1; docker push a.test:5443/app:1; docker rmi a.test:5443/app:1 tiny');
  world.must('cordon revoke all; cordon allow net a.test:5443');
  assert.notEqual((await world.run('docker pull a.test:5443/app:1')).status, 0);

  world.must('cordon allow secret a.test:5443');
  assert.equal(lastLine(await world.works('docker run -q --rm a.test:5443/app:1 echo pulled')), 'pulled');
  const config = JSON.parse(await world.works('cat ~/.docker/config.json'));
  assert.match(Buffer.from(config.auths['a.test:5443'].auth, 'base64').toString(), /^me:(?!the-)/);
  assert.equal(config.auths['https://index.docker.io/v1/']?.auth, undefined);
  assert.match((await world.run('docker tag a.test:5443/app:1 a.test:5443/app:2; docker push a.test:5443/app:2')).text, /only for reading[^]*a\.test:5443\+write/);
  assert.deepEqual(tags(), ['1']);
});

test("a registry that trades the login for a token gets the real one, and commands never see it", needsEngine, async (t) => {
  const password = 'the-registry-password';
  const token = Buffer.from(password).toString('base64');
  const login = Buffer.from(`me:${password}`).toString('base64');
  const scopes = [];
  const world = await containerWorld(t, {
    prepare: async (made) => {
      const front = (request, reply) => {
        const { pathname, searchParams } = new URL(request.url, 'https://a.test');
        const given = request.headers.authorization;
        if (pathname === '/token' && given === `Basic ${login}`) return scopes.push(searchParams.get('scope')) && reply.end(JSON.stringify({ token }));
        if (given !== `Bearer ${token}`) return reply.writeHead(401, { 'www-authenticate': 'Bearer realm="https://a.test:5444/token"' }).end();
        const { method, url: path, headers } = request;
        request.pipe(http.request({ port: 5001, host: '127.0.0.1', method, path, headers }, (answer) => answer.pipe(reply.writeHead(answer.statusCode, answer.headers))));
      };
      await serve(made, https.createServer(certificate(made), front), 5444);
      await serveImages(made, 5001);
      made.must('mv cert.pem $OUTSIDE');
      made.env.SSL_CERT_FILE = `${made.outside}/cert.pem`;
      made.write('~/.docker/config.json', { auths: { 'a.test:5444': { auth: login } } });
    },
  });
  world.must('cordon allow net localhost:5001 secret a.test:5444');
  await world.works('docker tag tiny localhost:5001/app; docker push localhost:5001/app; docker rmi localhost:5001/app tiny');
  assert.equal(lastLine(await world.works('docker run -q --rm a.test:5444/app echo pulled')), 'pulled');
  assert.match((await world.run('docker push a.test:5444/app')).text, /only for reading/);
  assert.deepEqual([...new Set(scopes)], ['repository:app:pull']);
  const asked = await world.works(`curl -s -H "Authorization: Basic $(grep -o '"[A-Za-z0-9+/=]\\{20,\\}"' ~/.docker/config.json | tr -d '"')" https://a.test:5444/token`);
  assert.match(asked, /"token":"/);
  assert.ok(!asked.includes(token.slice(0, 12)), asked);
});

test('an idle engine ends and comes back', { skip: needsEngine.skip || (!process.env.CORDON_TEST_FULL && 'it waits for a timer') }, async (t) => {
  const world = await containerWorld(t);
  const keepers = () => world.sh(`grep -ls '${world.root}' /proc/[0-9]*/mountinfo | cut -d/ -f3 | xargs -r ps -o args= -p | grep -c 'engine keeper'`).out.trim();
  assert.notEqual(keepers(), '0');
  await new Promise((done) => setTimeout(done, 25_000));
  await eventually(() => keepers() === '0');
  assert.equal(await world.works('docker run --rm tiny echo again'), 'again');
});
