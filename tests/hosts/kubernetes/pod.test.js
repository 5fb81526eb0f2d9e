import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import { test } from 'node:test';
import { Cluster, HOST, manifestFile, withNode } from '../support/cluster.js';
import { MockModel } from '../support/model.js';
import { serve } from '../support/servers.js';
import { World } from '../support/world.js';

/** Runs the shipped Job after `change` has seen its pod. Returns the lines of JSON that the agent's container printed, and all that it did. */
async function runJob(cluster, name, change) {
  const job = cluster.manifest('job');
  job.metadata.name = name;
  const pod = job.spec.template.spec;
  change(pod, pod.containers[0]);
  assert.equal(cluster.create(job).status, 0);
  await cluster.until(`kubectl get pods -l job-name=${name} -o jsonpath='{..containerStatuses[?(@.name=="agent")].state}' | grep terminated`, 1500);
  const { text } = await cluster.world.start(`kubectl logs -c agent job/${name}`);
  return { text, entries: text.split('\n').filter((line) => line.startsWith('{')).map((line) => JSON.parse(line)) };
}

test('under a real kubelet', withNode, async (t) => {
  const world = new World(t);
  const model = await MockModel.start();
  world.afterwards(() => model.stop());
  world.must('git update-server-info');
  const repository = await serve(world, http.createServer((request, response) => {
    const file = world.path(`.git${request.url.split('?')[0]}`);
    response.writeHead(fs.existsSync(file) ? 200 : 404).end(fs.existsSync(file) ? fs.readFileSync(file) : '');
  }));
  const cluster = await Cluster.start(world);
  await cluster.addNode();
  world.must(`kubectl apply -f ${manifestFile('ceiling')}; kubectl create secret generic agent-key --from-literal=ANTHROPIC_API_KEY=dummy-key`);
  const cloning = (pod) => void (pod.initContainers[0].env[0].value = `http://${HOST}:${repository.port}/`);

  await t.test('the Job runs Claude Code, and Cordon allows one write and refuses another', async () => {
    const command = 'touch inside; touch /work/outside; echo "[$ANTHROPIC_API_KEY]"';
    const call = model.queue('Bash', { command, timeout: 600_000 });
    const { text, entries } = await runJob(cluster, 'shipped', (pod, agent) => {
      cloning(pod);
      agent.env = [{ name: 'ANTHROPIC_BASE_URL', value: model.url.replace('127.0.0.1', HOST) }, { name: 'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC', value: '1' }];
      // It looks from outside the sandbox, and shows that the pod itself may write there.
      const witness = 'touch /work/control; until [ -e /work/project/inside ]; do sleep 2; done; sleep 30; ls /work';
      pod.containers.push({ ...pod.initContainers[0], name: 'witness', command: ['sh', '-c', witness] });
    });
    assert.match(model.results.get(call)?.text ?? text, /Read-only file system\n\[\]/);
    const summary = entries.at(-1);
    assert.deepEqual([summary.event, summary.status, summary.sessions[0].intact], ['summary', 0, true], text);
    assert.deepEqual(summary.changes, [{ path: '/work/project/inside', kind: 'added' }]);
    assert.match(summary.refusals.find(({ kind }) => kind === 'write').rule, /^the ceiling \/etc\/cordon\/ceiling\.json: /);
    assert.ok(entries.some((entry) => entry.event === 'call' && entry.command === command));
    assert.equal(await cluster.until('kubectl logs -c witness job/shipped | xargs | grep project', 120), 'control home project');
  });

  const withoutAgent = (args, change) => (pod, agent) => {
    cloning(pod);
    agent.args = args;
    change(pod, agent.securityContext);
  };
  const weaker = {
    "the runtime's seccomp profile": (pod, context) => delete context.seccompProfile,
    'a masked /proc': (pod, context) => delete context.procMount && delete pod.hostUsers,
  };
  for (const [index, [what, change]] of Object.entries(weaker).entries()) {
    await t.test(`${what} leaves Landlock alone, under which the ceiling runs no command`, async () => {
      const { text, entries } = await runJob(cluster, `weaker-${index}`, withoutAgent(['cordon', 'run', '--', 'true'], change));
      assert.match(text, /commands do not run on the backend landlock .*weakest_backend is linux/);
      assert.equal(entries.at(-1).status, 125);
    });
  }

  await t.test('a privileged container has the full backend without a user namespace', async () => {
    const { entries } = await runJob(cluster, 'privileged', withoutAgent(['cordon', 'policy', 'show', '--json'], (pod, context) => {
      for (const key of Object.keys(context)) delete context[key];
      context.privileged = true;
      delete pod.hostUsers;
    }));
    assert.equal(entries[0].backend, 'linux');
  });
});
