import type { HostArray } from '../host-array.js';
import type { Options } from '../test-call.js';
import type { ClassLayout } from './class-layout.js';

/** Logits after `softcap` and `temperature`. */
export interface ScaledLogits {
  /** Each row less its offset, which comes off before the division so that it costs no accuracy. */
  logits: HostArray;
  offsets: Float64Array;
  /** For each row, how much the rounding of its capped logits magnifies the errors of its results. */
  growth: Float64Array;
  /** The derivative of a scaled logit by the one given. */
  slopeAt(index: number): number;
}

export function scaledLogits(
  input: HostArray,
  layout: ClassLayout,
  { softcap, temperature = 1 }: Options,
): ScaledLogits {
  const offsets = new Float64Array(layout.positions);
  const growth = new Float64Array(layout.positions).fill(1);
  if (!softcap && temperature === 1) return { logits: input, offsets, growth, slopeAt: () => 1 };

  const data = input.data.map((x) => (softcap && x > -Infinity ? softcap * Math.tanh(x / softcap) : x));
  const logits = { ...input, data };
  const row = new Float64Array(layout.classes);
  for (let position = 0; position < layout.positions; position++) {
    layout.readRow(logits, position, row);
    const greatest = row.reduce((a, b) => Math.max(a, b), -Infinity);
    const offset = Number.isFinite(greatest) ? greatest : 0;
    layout.writeRow(data, position, (c) => (row[c]! - offset) / temperature);
    offsets[position] = offset / temperature;
    if (softcap) growth[position] = 1 + Math.abs(offsets[position]!) / 16;
  }
  const slopeAt = (index: number): number =>
    (softcap ? Math.cosh(input.data[index]! / softcap) ** -2 : 1) / temperature;
  return { logits, offsets, growth, slopeAt };
}
