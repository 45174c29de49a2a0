import { createCpu } from '@loglik/cpu';
import { type TfjsOps, createTfjsOps } from '@loglik/tfjs';
import '@tensorflow/tfjs-backend-cpu';
import '@tensorflow/tfjs-backend-wasm';
import * as tf from '@tensorflow/tfjs-core';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { adapterSuite } from './adapter-suite.js';

describe.each(['cpu', 'wasm'])("tfjs's %s backend", (name) => {
  let ops: TfjsOps;
  beforeAll(async () => {
    expect(await tf.setBackend(name)).toBe(true);
    ops = await createTfjsOps(createCpu);
  });
  afterAll(() => ops.backend.dispose());

  adapterSuite(() => ops);

  it('says to pass the factory, not a backend', () =>
    expect(createTfjsOps(ops.backend as never)).rejects.toThrow('without calling it'));
});
