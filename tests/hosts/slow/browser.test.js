import assert from 'node:assert/strict';
import { test } from 'node:test';
import { QUIET, newPage, photograph } from '../support/browser.js';
import { connect } from '../support/mcp.js';
import { World, eventually } from '../support/world.js';

test("the page shows a refusal as it happens, as text, and the agent's own page cannot read it", async (t) => {
  const world = new World(t);
  world.must('mkdir ~/data');
  const { run, call } = await connect(world);
  await run('echo two >> file; git commit -qam "Add a line"; echo "set number" >> ~/.vimrc');
  const url = new URL(world.must('cordon allow net api.example.test --for 10m >/dev/null; cordon dashboard'));
  const page = await newPage(world);
  const requested = [];
  page.on('request', (request) => requested.push(new URL(request.url()).origin));
  await page.goto(url.href);
  for (const text of [/9m \d+s left/, '+set number', /before .*git commit/]) await page.getByText(text).waitFor();
  assert.equal(await page.locator('.refused').count(), 0);

  await run('curl -s https://paste.example.test; echo 1,2 > ~/data/out.csv');
  await call('request_access', { kind: 'write', target: '~/data', reason: 'The report goes there.' });
  await page.locator('.refused', { hasText: '~/data/out.csv' }).waitFor();
  await page.locator('#requests', { hasText: 'The report goes there.' }).waitFor();
  await page.locator('#requests button').first().press('Enter');
  await page.getByText(/^Copied cordon allow 3/).waitFor();
  assert.match(await page.evaluate('navigator.clipboard.readText()'), /^cordon allow 3 --session mcp-\w+$/);
  await page.getByRole('checkbox', { name: /^docker/ }).press('Space');
  await page.locator('#built-warnings', { hasText: 'full access' }).waitFor();
  assert.match(await page.locator('#built-seatbelt').textContent(), /\(deny default/);
  assert.deepEqual((await call('status', {})).addons, []);
  for (const colorScheme of ['light', 'dark']) {
    await page.emulateMedia({ colorScheme });
    await photograph(page, colorScheme);
  }

  await run(': "<img src=x id=planted>"; python3 -m http.server 8123 >/dev/null 2>&1 &');
  await page.getByText('<img src=x id=planted>').first().waitFor();
  assert.equal(await page.locator('#planted').count(), 0);
  assert.deepEqual([...new Set(requested)], [url.origin]);
  await eventually(async () => (await call('status', {})).ports.length > 0);
  await page.goto('http://127.0.0.1:8123/');
  const attempt = (options) => page.evaluate(`fetch('${url.origin}/api/live', ${JSON.stringify(options)}).then((r) => r.text(), () => '')`);
  for (const options of [{}, { mode: 'no-cors' }, { headers: { authorization: `Bearer ${url.hash.slice(1)}` } }]) assert.equal(await attempt(options), '');
  assert.equal(await page.evaluate('document.cookie + sessionStorage.length + localStorage.length'), '00');
});

test('headless Chromium works inside against a dev server, and with the add-on under its own sandbox', async (t) => {
  const world = new World(t);
  world.write('index.html', '<script>document.write(6 * 7 + " rendered")</script>');
  const { run } = await connect(world);
  await run('python3 -m http.server 8124 >/dev/null 2>&1 & until curl -s localhost:8124; do sleep 0.1; done');
  const browse = (flag) => run(`chromium --headless ${QUIET.join(' ')} ${flag} --dump-dom http://localhost:8124/`);
  assert.match((await browse('--no-sandbox')).output, /42 rendered/);
  if (process.getuid() === 0) return t.skip('Chromium has no sandbox of its own as root');
  assert.doesNotMatch((await browse('')).output, /42 rendered/);
  world.must('cordon profile +browser');
  assert.match((await browse('')).output, /42 rendered/);
});
