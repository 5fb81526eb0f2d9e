// The page in Chromium shows what the CLI shows, and its commands work.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { newPage, photograph } from '../support/browser.js';
import { ClaudeWorld } from '../support/claude.js';
import { World, eventually } from '../support/world.js';

async function watchedWorld(t, prepare = () => {}) {
  const world = new World(t);
  prepare(world);
  const address = world.must('cordon run --session s -- true; cordon dashboard');
  const page = await newPage(world);
  const run = (script) => world.start('exec cordon-hook exec --session s -- bash -c "$0"', script);
  /** Presses the button, and runs what it has copied in another directory. */
  const obey = async (button) => {
    await button.click();
    await page.locator('[data-said=copied]').first().waitFor();
    return world.must(`cd /; ${await page.evaluate('navigator.clipboard.readText()')}`);
  };
  return { world, address, page, run, obey };
}

test('a call shows as running, then with its status, duration and changes, and the undo beside it works', async (t) => {
  const { world, address, page, run, obey } = await watchedWorld(t);
  await run('echo one > ~/.toolrc; touch a');
  await page.goto(address);
  await page.locator('#held', { hasText: '+one' }).waitFor();
  const call = run('until [ -e $OUTSIDE/go ]; do sleep 0.1; done; echo two > ~/.toolrc; rm file; exit 0');
  const row = page.locator('#journal li', { hasText: 'rm file' });
  await row.getByText('running…').waitFor();
  world.must('sleep 1; touch $OUTSIDE/go');
  await call;
  for (const text of [/^done, \d+\.\d s$/, 'deleted file']) await row.getByText(text).waitFor();
  await page.locator('#held', { hasText: '+two' }).waitFor();
  const { checkpoints } = JSON.parse(world.must('cordon undo --list --json'));
  assert.deepEqual(await page.locator('#checkpoints button').allTextContents(), checkpoints.map(({ number }) => `cordon undo ${number} --session s`).reverse());
  await obey(page.locator('#checkpoints button').first());
  assert.deepEqual([world.has('file'), world.has('a')], [true, true]);
  await run('exit 3');
  await page.getByText(/^status 3, /).waitFor();
});

test('each held file has commands that work, also one that would run outside', async (t) => {
  const { world, address, page, run, obey } = await watchedWorld(t);
  await run("echo true > .envrc; mkdir -p ~/.config/'my tool'; echo x > ~/.config/\"my tool/it's\"");
  world.must("mkdir $OUTSIDE/'a b'; cordon allow write $OUTSIDE/'a b' net '*.example.test'");
  await page.goto(address);
  await obey(page.locator('#held li', { hasText: '.envrc' }).getByRole('button', { name: /apply/ }));
  assert.equal(world.read('.envrc'), 'true\n');
  await obey(page.locator('#held li', { hasText: "it's" }).getByRole('button', { name: /discard/ }));
  for (const text of ['a b', 'example.test']) await obey(page.locator('#grants li', { hasText: text }).getByRole('button'));
  await page.locator('#grants:empty').waitFor();
  assert.doesNotMatch(world.must('cordon diff'), /it's/);
});

test("an agent's session gets slash commands", async (t) => {
  const world = await ClaudeWorld.create(t);
  await world.start().bash('touch $OUTSIDE/f');
  const page = await newPage(world);
  await page.goto(world.must('cordon dashboard'));
  await page.locator('#requests').getByRole('button', { name: 'Copy /cordon:allow 1' }).waitFor();
});

test('among thousands of calls, every refusal and every long command can be found whole', async (t) => {
  const { world, address, page, run } = await watchedWorld(t);
  const long = `: ${'日本語🙂'.repeat(80)} END`;
  await run(long);
  const time = new Date().toISOString();
  const lines = Array.from({ length: 3000 }, (_, i) => [
    { event: 'call', call: 100 + i, command: `make step-${i} ${'x'.repeat(400)}`, directory: '/' }, { event: 'exit', call: 100 + i, status: 0 },
    ...(i % 300 ? [] : [{ event: 'refusal', tool: 'shell', kind: 'write', target: `/refused-${i}`, rule: 'a rule' }]),
  ]).flat();
  fs.appendFileSync(world.path('~/.local/state/cordon/sessions/s/journal.jsonl'), lines.map((line) => `${JSON.stringify({ version: 1, time, ...line })}\n`).join(''));
  await page.goto(address);
  await page.getByText(/step-2999/).first().waitFor();
  const rows = page.locator('#journal li');
  await page.getByRole('button', { name: /Show earlier/ }).click();
  assert.equal(await rows.count(), 1200);

  await page.getByLabel('Only refusals').check();
  assert.equal(await rows.count(), 10);
  await page.goto('about:blank');
  await page.goBack();
  await rows.first().waitFor();
  await eventually(async () => (await rows.count()) === ((await page.getByLabel('Only refusals').isChecked()) ? 10 : 200));
  await page.getByLabel('Only refusals').uncheck();

  await page.getByRole('searchbox').fill('日本語');
  assert.match(await rows.locator('summary').innerText(), /^[^\uFFFD]+…$/u);
  await rows.locator('summary').click();
  assert.ok((await rows.innerText()).includes(long));
  assert.match(world.must('cordon log --all | grep 日本語'), /^[^\uFFFD\\]+…$/u);
});

test('a wrong token, a failed load and an ended session are said, and the page recovers', async (t) => {
  const { world, address, page, run } = await watchedWorld(t);
  const problem = page.getByRole('alert');
  const claims = () => page.evaluate("[...document.querySelectorAll('ul')].map((list) => getComputedStyle(list, '::before').content).filter((text) => text !== 'none')");
  await page.goto(`${address}x`);
  await problem.getByText(/lacks the right token/).waitFor();
  assert.deepEqual(await claims(), []);
  await page.route('**/api/changes', (route) => route.fulfill({ status: 500, body: '{"error":"the disk is full"}' }));
  await page.goto(address);
  await problem.getByText('the disk is full').waitFor();
  assert.ok(!(await claims()).includes('"No changes are held."'));
  await page.unroute('**/api/changes');
  await run('echo x > ~/.toolrc');
  await page.locator('#held', { hasText: '.toolrc' }).waitFor();
  await page.locator('body:not(.stale)').waitFor();
  world.must('cordon session stop s');
  await problem.getByText(/The session has ended/).waitFor();
  await page.locator('body.stale').waitFor();
});

test("the builder starts from the session's real policy, in its order, also for a profile file", async (t) => {
  const { world, address, page, obey } = await watchedWorld(t, (each) => {
    each.write('~/mine.json', { extends: ['default'], description: 'MINE' });
    each.env.CORDON_PROFILE = each.path('~/mine.json');
  });
  world.must('cordon profile +open-network +offline');
  await page.goto(address);
  await page.getByText(/mine\.json \+open-network \+offline is in force/).waitFor();
  assert.match(await page.locator('#built-policy').textContent(), /^network +closed/);
  await page.getByText('As a file').click();
  await page.getByRole('button', { name: 'Copy this text' }).first().click();
  assert.match(await page.evaluate('navigator.clipboard.readText()'), /MINE/);
  await page.getByRole('checkbox', { name: /^offline/ }).uncheck();
  await obey(page.locator('#built-command button'));
  await page.getByText(/mine\.json \+open-network is in force/).waitFor();
  assert.match(await page.locator('#built-policy').textContent(), /^network +\*/);
});

test('100 checkpoints are one stop for the keyboard, which keeps its place, and the page fits a phone', async (t) => {
  const { world, address, page, run } = await watchedWorld(t);
  world.must('for i in $(seq 100); do cordon-hook exec --session s -- touch a-rather-long-name-for-a-file-that-does-not-break-anywhere-$i; done');
  await page.goto(address);
  await page.locator('#checkpoints li').nth(99).waitFor();
  await page.locator('input[name=profile]:checked').waitFor();
  const focused = () => page.evaluate('document.activeElement.textContent');
  await page.getByRole('searchbox').focus();
  let tabs = 0;
  for (; (await page.evaluate('document.activeElement.name')) !== 'profile' && tabs < 20; tabs++) await page.keyboard.press('Tab');
  assert.ok(tabs < 10, `${tabs} Tabs`);
  await page.locator('#checkpoints button').first().focus();
  await page.keyboard.press('ArrowDown');
  const chosen = await focused();
  assert.equal(chosen, await page.locator('#checkpoints button').nth(1).textContent());
  await run('touch another; echo x > ~/.toolrc; touch $OUTSIDE/f');
  await page.locator('#checkpoints', { hasText: 'added another' }).waitFor();
  assert.equal(await focused(), chosen);
  await page.setViewportSize({ width: 390, height: 800 });
  await photograph(page, 'phone');
  assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 390);
});
