import type { Page } from 'playwright-core';
import { describe, expect, test } from 'vitest';
import { hasEngine } from '../../../packages/cpu/test/engines.js';
import { withPage } from '../../../packages/integration/test/browser.js';
import { benchmarkRecords } from '../scripts/records.js';
import { SITE } from './pages.js';

// A software GPU takes this long to compile shaders on a busy machine.
const PATIENCE = { timeout: 200_000 };

const part = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
const statusOf = (page: Page, name: string) =>
  expect.poll(() => part(page, name).locator('.status').first().innerText(), PATIENCE);
const press = (page: Page, name: string) => page.getByRole('button', { name }).click(PATIENCE);

/**
 * Presses a part's button, and gives the text with which it first shows progress. The page itself watches, and stops
 * the task if asked, because a quick backend can finish between two looks from outside.
 */
const firstProgress = (page: Page, name: string, stops: boolean) =>
  part(page, name).evaluate(
    (section, stop) =>
      new Promise<string>((resolve) => {
        const observer = new MutationObserver(() => {
          if (!section.querySelector('progress[value]')) return;
          observer.disconnect();
          resolve(section.textContent);
          if (stop) section.querySelector('button').click();
        });
        observer.observe(section, { subtree: true, childList: true, attributes: true });
        section.querySelector('button').click();
      }),
    stops,
  );

withPage((open) => {
  async function visit(path: string, close: (hook: () => Promise<void>) => void, before?: () => void) {
    const page = await open(before);
    close(() => page.close());
    await page.goto(new URL(path, page.url()).href);
    return page;
  }

  describe.each(['WebGPU', 'WebAssembly'])('the live page on %s', (backend) => {
    const canRun = backend === 'WebGPU' || hasEngine.wasm;

    async function visitLive(close: (hook: () => Promise<void>) => void) {
      const page = await visit('live.html', close);
      await statusOf(page, 'Backend').toContain('Running on WebGPU');
      await page.getByRole('radio', { name: backend }).click();
      await statusOf(page, 'Backend').toContain(`Running on ${backend}`);
      return page;
    }

    test.runIf(canRun)('fits a clicked point, and moves the focal curve', async ({ onTestFinished }) => {
      const page = await visitLive(onTestFinished);
      await statusOf(page, 'Gaussian process').toContain('Length scale');
      await press(page, 'Clear');
      await statusOf(page, 'Gaussian process').toContain('prior');

      const chart = part(page, 'Gaussian process');
      const band = chart.locator('[aria-label=area] path');
      const prior = await band.getAttribute('d');
      const frame = chart.locator('[aria-label=frame]');
      await frame.scrollIntoViewIfNeeded();
      const { x, y, width, height } = (await frame.boundingBox())!;
      await page.mouse.click(x + width / 2, y + height * 0.4);
      // One point at y = 0.5 is likeliest with the least noise: (ln v + y² / v + ln 2π) / 2, where v = 1.0025.
      await statusOf(page, 'Gaussian process').toMatch(/noise 0\.05, .* likelihood 1\.0[3-5]/);
      expect(await band.getAttribute('d')).not.toBe(prior);
      await page.mouse.click(x + width / 2 + 4, y + height * 0.4);
      await statusOf(page, 'Gaussian process').toContain('prior');

      // -(1 - 0.9)^gamma · ln 0.9
      await statusOf(page, 'Focal loss').toContain('costs 0.00105, against 0.105');
      await page.getByRole('slider').fill('0.5');
      await statusOf(page, 'Focal loss').toContain('costs 0.0333, against 0.105');
    });

    test.runIf(canRun)('runs the suite and the benchmark, with progress', async ({ onTestFinished }) => {
      const page = await visitLive(onTestFinished);
      await page.getByRole('button', { name: 'Run the suite' }).click({ ...PATIENCE, trial: true });
      expect(await firstProgress(page, 'Conformance', true)).toMatch(/Case\s+\d+ of\s+\d{3}/);
      await statusOf(page, 'Conformance').toBe('Stopped.');

      await page.getByRole('textbox', { name: 'Filter' }).fill('^nllLoss.* reductions float32');
      await press(page, 'Run the suite');
      await statusOf(page, 'Conformance').toMatch(/^[1-9]\d* passed, 0 failed/);

      expect(await firstProgress(page, 'Benchmark', false)).toContain('Stop');
      await page.getByRole('button', { name: 'Run the benchmark' }).waitFor(PATIENCE);
      const timed = expect.stringMatching(/[\d.]+ [µm]?s\s+[\d.,]+ G(B|FLOP)\/s/);
      expect(await part(page, 'Benchmark').getByRole('figure').allInnerTexts()).toEqual(Array(6).fill(timed));
    });
  });

  test.runIf(hasEngine.wasm)(
    'without WebGPU the live page says so, and uses WebAssembly',
    async ({ onTestFinished }) => {
      const page = await visit('live.html', onTestFinished, () =>
        Reflect.deleteProperty(Navigator.prototype, 'gpu'),
      );
      await statusOf(page, 'Backend').toContain('Running on WebAssembly');
      expect(await page.getByRole('alert').innerText()).toContain('WebGPU is not available here');
      await statusOf(page, 'Gaussian process').toContain('Length scale');

      await page.getByRole('textbox', { name: 'Filter' }).fill('<b>(');
      await page.keyboard.press('Enter');
      await statusOf(page, 'Conformance').toContain('“<b>(” is not a regular expression');
      await page.getByRole('textbox', { name: 'Filter' }).fill('no such op');
      await page.keyboard.press('Enter');
      await statusOf(page, 'Conformance').toContain('No case matches “no such op”');

      await page.getByRole('textbox', { name: 'Filter' }).fill('');
      await press(page, 'Run the suite');
      const focused = await page.evaluate(async () => {
        const button = document.activeElement;
        const before = button.textContent.trim();
        button.click();
        await Promise.resolve();
        return [before, button.textContent.trim()];
      });
      expect(focused).toEqual(['Stop', 'Stopping…']);
      await statusOf(page, 'Conformance').toBe('Stopped.');

      await page.getByRole('button', { name: 'Add a random point' }).evaluate((button) => {
        for (let i = 0; i < 70; i++) button.click();
      });
      await statusOf(page, 'Gaussian process').toContain('full at 64 points');
      // The first point is still the first.
      const lefts = await part(page, 'Gaussian process')
        .locator('circle')
        .evaluateAll((dots) => dots.map((dot) => Number(dot.getAttribute('cx'))));
      expect([lefts.length, (lefts[4] - lefts[0]) / (lefts[1] - lefts[0])]).toEqual([64, expect.closeTo(7)]);
    },
  );

  test.runIf(hasEngine.wasm)(
    'forecasts what is pasted or dropped, and keeps its text as text',
    async ({ onTestFinished }) => {
      const page = await visit('live.html', onTestFinished);
      const forecast = part(page, 'Forecast');
      await statusOf(page, 'Forecast').toContain('Read 96 values of “co2”');
      await forecast.getByLabel('Steps in a season').fill('1');

      const values = ['3.5', '4.25', '', '6', '6.5', '8.25', '8.5', '10'];
      await forecast.getByLabel('Your numbers').fill(values.join('\n'));
      await statusOf(page, 'Forecast').toMatch(
        /Read 7 values .* 1 missing\. The last is 10\. The next is forecast at 10\.[5-9]/,
      );
      const clean = await forecast.locator('pre').innerText();
      expect(clean).toContain('Local linear trend');
      await expect.poll(() => forecast.locator('[aria-label=area] path').count(), PATIENCE).toBe(1);

      const name = '<img src=x onerror=alert(1)>{{ 1 }}';
      const messy = [
        'Umsatz 2024',
        `Monat;${name}`,
        ...values.map((value, i) => `${i + 1};${value.replace('.', ',')}`),
      ];
      const dataTransfer = await page.evaluateHandle((text) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([text], 'sales.csv'));
        return transfer;
      }, messy.join('\r\n'));
      await forecast.getByLabel('Your numbers').dispatchEvent('drop', { dataTransfer });
      await statusOf(page, 'Forecast').toContain(`Read 7 values of “${name}”`);
      expect(await forecast.locator('pre').innerText()).toBe(clean);
      expect(await forecast.locator('img').count()).toBe(0);

      await forecast.getByLabel('Model').selectOption('ARIMA');
      await expect
        .poll(() => forecast.locator('pre').allInnerTexts(), PATIENCE)
        .toEqual([expect.stringMatching(/^ARIMA/)]);
      await forecast.getByLabel('Your numbers').fill('1\n2\n<b>three</b>');
      await statusOf(page, 'Forecast').toContain('Line 3 has “<b>three</b>”');
      expect(await forecast.locator('pre').count()).toBe(0);
      await forecast.getByLabel('Your numbers').fill('1\n2');
      await statusOf(page, 'Forecast').toContain('The column has 2 values');
    },
  );

  test.for(benchmarkRecords())(
    'the charts of $name are drawn, and fit a phone',
    async ({ name }, { onTestFinished }) => {
      const page = await visit(`benchmarks/runs/${name}.html`, onTestFinished);
      await page.setViewportSize({ width: 375, height: 700 });
      await page.locator('main').locator('.bar, [aria-label=line] path').first().waitFor();
      await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth), PATIENCE).toBe(375);
    },
  );
}, SITE);
