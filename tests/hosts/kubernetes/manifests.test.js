import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { Cluster, manifestFile, withApiServer } from '../support/cluster.js';
import { World } from '../support/world.js';

const DEFINITION = `${process.cwd()}/sandbox-definition.yaml`;

test('a real API server accepts the manifests', withApiServer, async (t) => {
  const world = new World(t);
  const cluster = await Cluster.start(world);
  world.must(`kubectl apply --validate=strict -f ${manifestFile('ceiling')} -f ${manifestFile('job')}`);
  const { spec } = JSON.parse(world.must('kubectl get job agent -o json')).spec.template;
  assert.deepEqual([spec.hostUsers, spec.containers[0].securityContext.procMount], [false, 'Unmasked']);
  const pod = cluster.manifest('sandbox').spec.podTemplate.spec;
  assert.deepEqual(pod, cluster.manifest('job').spec.template.spec);
  const asPod = (more) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'agent' }, spec: { ...pod, ...more } });
  assert.equal(cluster.create(asPod(), '--dry-run=server').status, 0);
  assert.match(cluster.create(asPod({ hostUser: false }), '--dry-run=server').text, /unknown field/);
  world.must('kubectl label namespace default pod-security.kubernetes.io/enforce=baseline');
  await cluster.until(`kubectl create --dry-run=server -f - <<< '${JSON.stringify(asPod()).replaceAll("'", '')}' 2>&1 | grep 'violates PodSecurity.*seccompProfile'`, 30);

  world.write('ceiling.json', cluster.manifest('ceiling').data['ceiling.json']);
  world.write('p.json', { extends: ['default', 'no-push'] });
  world.must('cordon policy check p.json --ceiling ceiling.json');

  await t.test("and the Sandbox, by agent-sandbox's definition", { skip: !fs.existsSync(DEFINITION) && 'SANDBOX_DEFINITION names no file' }, async () => {
    world.must(`kubectl create -f ${DEFINITION}`);
    await cluster.until('kubectl get sandboxes', 30);
    const sandbox = cluster.manifest('sandbox');
    assert.match(cluster.create({ ...sandbox, spec: { ...sandbox.spec, template: {} } }).text, /unknown field/);
    world.must(`kubectl apply --validate=strict -f ${manifestFile('sandbox')}`);
  });
});
