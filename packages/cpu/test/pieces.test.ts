import { runConformance } from '@loglik/conformance';
import { createCpu } from '@loglik/cpu';
import { describe, expect, test } from 'vitest';
import { variants } from '@loglik/cpu/variants';
import { hasEngine } from './engines.js';

describe.runIf(hasEngine.wasm)('WebAssembly takes host logits in pieces', () => {
  const inSmallPieces = variants.find(({ name }) => name === 'wasm: rows, small blocks')!.create;

  test('and conforms', async () => {
    const filter = '^(crossEntropy|klDivergence|scoreTokens) .*delivery=host';
    const report = await runConformance(inSmallPieces, { tier: 'default', filter, print: false });
    expect(report.failures).toEqual([]);
    expect(report.passed).toBeGreaterThan(30);
  });

  test('and counts a bad label from the first row', async () => {
    using k = await inSmallPieces();
    const logits = { data: new Float32Array(9 * 40), shape: [9, 40] };
    expect(() => k.crossEntropy(logits, [0, 0, 0, 0, 0, 0, 0, 40, 0])).toThrow(
      expect.objectContaining({ code: 'INVALID_DATA', index: 7 }),
    );
  });

  test('past 2 GiB, in little memory', { timeout: 120_000 }, async () => {
    using k = await createCpu({ engine: 'wasm' });
    const [rows, classes] = [4200, 128_256];
    const logits = { data: new Float32Array(rows * classes), shape: [1, rows, classes] };
    const labels = { data: new Int32Array(rows).fill(5), shape: [1, rows] };
    logits.data[(rows - 2) * classes + 5] = 50;
    expect(await k.crossEntropy(logits, labels, { shift: true }).item()).toBeCloseTo(
      (Math.log(classes) * (rows - 2)) / (rows - 1),
      5,
    );
    const { topIndices } = k.scoreTokens(logits, null, { top: 1 });
    expect([...topIndices.readSync().subarray(-3)]).toEqual([0, 5, 0]);
    expect(k.memory().reservedBytes).toBeLessThan(2 ** 27);
  });
});
