import assert from 'node:assert/strict';
import { test } from 'node:test';
import { needs } from './support/backend.js';
import { ClaudeWorld } from './support/claude.js';

/** Each command of the page's console blocks, with the lines that it is shown to print. */
function stepsOf(page) {
  const steps = [];
  for (const line of [...page.matchAll(/^```console\n([^]*?)^```/gm)].flatMap(([, block]) => block.trimEnd().split('\n'))) {
    if (/^[$❯●] /.test(line)) steps.push({ who: line[0], command: line.slice(2), shown: [] });
    else steps.at(-1).shown.push(line);
  }
  return steps;
}

const patternOf = (lines) => new RegExp(lines.map((line) => line.split('…').map((part) => part.replace(/[^\w ]/g, '\\$&')).join('.*')).join('[^]*'));

test("the tutorial's commands print what it shows", needs('layer over the home'), async (t) => {
  const world = await ClaudeWorld.create(t, { detached: true, project: 'demo' });
  world.must('rm -rf .git file');
  const steps = stepsOf(world.must('cat "$(dirname "$(command -v cordon)")/../share/doc/cordon/docs/tutorial.md"'));
  assert.ok(steps.length > 20);
  let client;
  const actors = {
    $: async (command) => (command === 'claude' ? (client = world.start()).type('hello') : world.must(command)),
    '❯': async (command) => (command.startsWith('/') ? JSON.parse(await client.type(command)).at(-1).result : ''),
    '●': async (command) => (await client.bash(command)).text,
  };
  for (const { who, command, shown } of steps) {
    const printed = await actors[who](command);
    if (process.env.CORDON_TEST_SCREENS) console.log(`${who} ${command}\n${printed.slice(0, 2000)}`);
    assert.match(printed, patternOf(shown), `${command}: ${printed}`);
  }
});
