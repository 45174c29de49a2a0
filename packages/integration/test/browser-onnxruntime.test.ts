import { expect, test } from 'vitest';
import { withPage } from './browser.js';

// Protocol buffer fields, of which none here is over 127 bytes long.
const whole = (field: number, value: number) => [field << 3, value];
const nested = (field: number, ...parts: number[][]) => [
  (field << 3) | 2,
  parts.flat().length,
  ...parts.flat(),
];
const text = (field: number, value: string) => nested(field, [...Buffer.from(value)]);

const FLOAT_ROW = nested(
  2,
  nested(1, whole(1, 1), nested(2, nested(1, whole(1, 1)), nested(1, whole(1, 3)))),
);
const NODE = nested(1, text(1, 'x'), text(1, 'x'), text(2, 'y'), text(4, 'Add'));
const GRAPH = nested(
  7,
  NODE,
  text(2, 'twice'),
  nested(11, text(1, 'x'), FLOAT_ROW),
  nested(12, text(1, 'y'), FLOAT_ROW),
);
/** An ONNX model of y = x + x. */
const MODEL = [...whole(1, 8), ...GRAPH, ...nested(8, whole(2, 14))];

withPage((open) => {
  test('an onnxruntime output goes into a WebGPU op, and never leaves the GPU', async () => {
    const page = await open();
    expect(await page.evaluate((model) => loglik.scoreOnGpu(model, [0.5, 1, 1.5], 0), MODEL)).toEqual({
      loss: expect.closeTo(Math.log(1 + Math.E + Math.E ** 2), 5),
      location: 'gpu-buffer',
    });
  });
});
