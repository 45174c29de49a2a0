import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createCpu } from '@loglik/cpu';
import { describe, expect, onTestFinished, test } from 'vitest';
import { hasEngine } from './engines.js';

test.each([
  [{ engine: 'gpu' }, /engine must be .* got "gpu"/],
  [{ threads: 0 }, /threads must be .* got 0/],
  [{ threads: 1.5 }, /threads must be .* got 1.5/],
  [{ threads: '2' }, /threads must be .* got "2"/],
  [{ thread: 2 }, /thread/],
])('refuses %o', async (options, message) => {
  await expect(createCpu(options)).rejects.toMatchObject({
    code: 'INVALID_ARGUMENT',
    message: expect.stringMatching(message),
  });
});

describe.runIf(hasEngine.native)('the native engine', () => {
  test('is the default, and works on wrapped memory with no copy', async () => {
    const k = await createCpu();
    expect(k.info.engine).toBe('native');
    const data = Float64Array.of(7, 0, 0, 7).subarray(1, 3);
    const logits = k.wrap({ data, shape: [1, 2] });
    k.crossEntropyWithGrad(logits, [1], { out: { grad: logits } });
    expect([...new Float64Array(data.buffer)]).toEqual([7, 0.5, -0.5, 7]);
    k.dispose();
  });

  test('names a 64-bit label exactly', async () => {
    const k = await createCpu();
    expect(() => k.nllLoss([[0, 0]], BigInt64Array.of(2n ** 62n + 1n))).toThrow('4611686018427387905');
    k.dispose();
  });
});

describe.runIf(hasEngine.wasm && hasEngine.native)('an install whose native binary', () => {
  const PROGRAM = `const { createCpu } = require('@loglik/cpu');
    Promise.all([createCpu(), createCpu({ engine: 'native' }).catch((error) => error), createCpu()]).then(([k, { code, message }]) =>
      console.log(JSON.stringify({ info: k.info, loss: k.crossEntropy([[0, 0]], [1]).readSync()[0], code, message })));`;

  test.each([
    ['is missing', false, /is not installed/],
    ['cannot be loaded', true, /did not load/],
  ])('%s gets WebAssembly, and is told why', (_, isPresent, reason) => {
    const root = mkdtempSync(join(tmpdir(), 'loglik-'));
    onTestFinished(() => rmSync(root, { recursive: true }));
    const scope = join(root, 'node_modules', '@loglik');
    for (const file of ['core/dist', 'core/package.json', 'cpu/dist', 'cpu/package.json']) {
      cpSync(fileURLToPath(new URL(`../../${file}`, import.meta.url)), join(scope, file), {
        recursive: true,
      });
    }
    if (isPresent) {
      const folder = join(scope, `cpu-${process.platform}-${process.arch}`);
      mkdirSync(folder);
      writeFileSync(join(folder, 'index.node'), 'not a binary');
    }
    const { stdout, stderr } = spawnSync(process.execPath, ['-e', PROGRAM], {
      cwd: root,
      encoding: 'utf8',
      env: { ...process.env, NODE_PATH: '' },
    });
    const { info, loss, code, message } = JSON.parse(stdout);
    expect(stderr.match(/LOGLIK_NO_NATIVE.*/g)).toEqual([expect.stringMatching(reason)]);
    expect(info).toMatchObject({ engine: 'wasm', nativeUnavailable: message });
    expect(loss).toBeCloseTo(Math.LN2, 14);
    expect(code).toBe('BACKEND_UNAVAILABLE');
    expect(message).toMatch(reason);
  });
});
