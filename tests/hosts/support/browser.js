import { chromium } from 'playwright-core';

export const QUIET = ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking', '--disable-component-update', '--disable-sync'];

/** A tab of the real Chromium. */
export async function newPage(world) {
  const browser = await chromium.launch({ executablePath: world.must('command -v chromium'), args: QUIET, env: world.env });
  world.afterwards(() => browser.close());
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, permissions: ['clipboard-read', 'clipboard-write'] });
  context.setDefaultTimeout(20_000);
  return context.newPage();
}

/** For a look at the page, with SCREENS=1. */
export async function photograph(page, name) {
  if (process.env.CORDON_TEST_SCREENS) await page.screenshot({ path: `${process.env.CORDON_TEST_SCRATCH}/${name}.png`, fullPage: true });
}
