import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { chromium, type Page } from 'playwright-core';
import { build, preview } from 'vite';
import { afterAll, beforeAll, expect } from 'vitest';
import type { Answer } from '../page/check.js';
import { skipLoudly } from './helpers.js';

function findChromium(): string | undefined {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const onPath = ['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  return process.env.CHROMIUM_PATH ?? onPath.find((path) => existsSync(path));
}

/**
 * Declares tests on the page, as Vite builds it with no settings and serves it with no headers but `headers`.
 * `site` is the folder of a built site to serve in its place.
 */
export function withPage(
  declare: (open: (before?: () => void) => Promise<Page>) => void,
  site?: string,
  headers?: Record<string, string>,
): void {
  const executablePath = findChromium();
  if (!executablePath)
    return skipLoudly('browser', 'chromium is not on PATH; install it, or set CHROMIUM_PATH');
  const problems: string[] = [];
  let open: Parameters<typeof declare>[0];
  let close: (() => Promise<void>) | undefined;

  beforeAll(async () => {
    const outDir = site ?? mkdtempSync(join(tmpdir(), 'loglik-page-'));
    const root = fileURLToPath(new URL('../page', import.meta.url));
    const config = { root, configFile: false, logLevel: 'error', build: { outDir } } as const;
    if (!site) await build(config);
    const server = await preview({ ...config, preview: { host: '127.0.0.1', port: 0, headers } });
    // Playwright turns the sandbox off by itself, which root needs.
    const browser = await chromium.launch({
      executablePath,
      args: [
        '--enable-unsafe-webgpu',
        '--disable-background-networking',
        // With it, a software GPU takes several times as long to compile a shader.
        '--disable-dawn-features=use_vulkan_zero_initialize_workgroup_memory_extension',
      ],
    });
    open = async (before) => {
      const page = await browser.newPage();
      page.on('pageerror', (error) => problems.push(error.message));
      page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
      if (before) await page.addInitScript(before);
      await page.goto(server.resolvedUrls!.local[0]!);
      return page;
    };
    close = async () => {
      await browser.close();
      await server.close();
      if (!site) rmSync(outDir, { recursive: true });
    };
  });
  afterAll(async () => {
    await close?.();
    expect(problems).toEqual([]);
  });
  declare((before) => open(before));
}

export function expectConformance(
  { report, progressCalls }: Answer,
  backend: string,
  leastCases: number,
): void {
  expect(report.failures).toEqual([]);
  expect(report).toMatchObject(
    backend === 'wasm' ? { backend: 'cpu', engine: 'wasm', unsupported: 0 } : { backend },
  );
  expect(report.passed).toBeGreaterThanOrEqual(leastCases);
  expect(progressCalls).toBeGreaterThanOrEqual(leastCases / 3);
}
