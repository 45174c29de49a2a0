import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withPage } from '../../../packages/integration/test/browser.js';
import { deviceLabel } from '../src/benchmarks/figures.js';
import { filesIn, SITE } from './pages.js';

const FIRST_RESULTS = {
  ignore_index: /ops\/(cross-entropy|nll-loss)\./,
  cholesky_inverse: /ops\/cholesky-inverse\./,
  cross_entropy: /ops\/cross-entropy\./,
  binary_cross_entropy_with_logits: /ops\/binary-cross-entropy\./,
  kl_div: /ops\/kl-divergence\./,
  solve_triangular: /ops\/triangular-solve\./,
  backgroundIndex: /ops\/focal-loss\./,
  SARIMAX: /fits\/arima\./,
  seasonal_order: /fits\/arima\./,
  LogisticRegression: /fits\/classifier\./,
  StructTS: /fits\/structural\./,
};

withPage((open) => {
  async function visit(path: string, close) {
    const page = await open();
    close(() => page.close());
    await page.goto(new URL(path, page.url()).href, { waitUntil: 'networkidle' });
    return page;
  }

  test("a peer's name leads first to the page of the op or fit", async ({ onTestFinished }) => {
    const page = await visit('guide/memory.html', onTestFinished);
    await page.getByRole('button', { name: 'Search' }).click();
    const links = page.getByRole('listbox').locator('a');
    for (const [query, first] of Object.entries(FIRST_RESULTS)) {
      await page.getByRole('searchbox').fill('');
      await expect.poll(() => links.count(), { timeout: 20_000 }).toBe(0);
      await page.getByRole('searchbox').fill(query);
      await expect.soft(await links.first().getAttribute('href'), query).toMatch(first);
    }
  });

  test('on a phone, a wide table and a wide formula have a shadow where they are cut, and the page does not scroll', async ({
    onTestFinished,
  }) => {
    const page = await visit('fits/arima.html', onTestFinished);
    await page.setViewportSize({ width: 320, height: 700 });
    await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
    for (const selector of ['mjx-container[display]', 'table']) {
      const wide = page.locator(`main ${selector}`).last();
      expect(await wide.evaluate((element) => element.scrollWidth > element.clientWidth), selector).toBe(
        true,
      );
      const shown = await wide.screenshot();
      await wide.evaluate((element) => (element.style.background = 'none'));
      expect(shown.equals(await wide.screenshot()), selector).toBe(false);
    }
  });

  test("in dark mode a chart's tooltips take the page's background", async ({ onTestFinished }) => {
    const page = await visit('live.html', onTestFinished);
    await page.emulateMedia({ colorScheme: 'dark' });
    const fill = () =>
      page
        .locator('.figure svg')
        .first()
        .evaluate((chart) => getComputedStyle(chart).getPropertyValue('--plot-background'));
    await expect.poll(fill, { timeout: 20_000 }).toBe('#1b1b1f');
  });

  test("the reference's pages are short, and an op's leads to its own options", async ({
    onTestFinished,
  }) => {
    const page = await visit('reference/api/core/interfaces/crossEntropy.html', onTestFinished);
    await page
      .locator('main')
      .getByRole('link', { name: 'CrossEntropyOptions', exact: true })
      .first()
      .click();
    await page.locator('main').getByText('labelSmoothing').first().waitFor();
    for (const path of ['core/', 'core/interfaces/Backend.html']) {
      await page.goto(new URL(`/reference/api/${path}`, page.url()).href);
      expect(await page.evaluate(() => document.documentElement.scrollHeight)).toBeLessThan(8000);
    }
  });
}, SITE);

test("an adapter's identifiers are shown as a name", () => {
  expect(['nvidia nvidia-h200', 'apple metal-3', 'NVIDIA H200'].map(deviceLabel)).toEqual([
    'NVIDIA H200',
    'Apple Metal 3',
    'NVIDIA H200',
  ]);
  expect(
    filesIn(SITE, '.html').filter((file) => readFileSync(join(SITE, file), 'utf8').includes('nvidia nvidia')),
  ).toEqual([]);
});
