import { sizeOf, type HostArray, type Shape } from '../host-array.js';
import type { Options } from '../test-call.js';

export const IGNORED = -1;
export const FAULTY = -2;

/** The class that each position is scored against, after `shift` and `attentionMask`. Without a target it is 0. */
export function tokenLabels(
  shape: Shape,
  target: HostArray | null,
  classes: number,
  { shift = false, attentionMask, ignoreIndex = -100 }: Options,
): { labels: HostArray; fault: number | undefined } {
  const length = shape.at(-1) ?? 1;
  const mask = attentionMask?.data;
  let badLabel: number | undefined;
  const data = Float64Array.from({ length: sizeOf(shape) }, (_, position) => {
    if (mask && mask[position]! < 0) return FAULTY;
    const source = position + Number(shift);
    if ((shift && source % length === 0) || mask?.[position] === 0 || mask?.[source] === 0) return IGNORED;
    if (!target) return 0;
    const label = target.data[source]!;
    if (label === ignoreIndex) return IGNORED;
    if (label >= 0 && label < classes) return label;
    badLabel ??= source;
    return FAULTY;
  });
  const badMask = mask?.findIndex((entry) => entry < 0) ?? -1;
  return { labels: { shape, dtype: 'int32', data }, fault: badMask >= 0 ? badMask : badLabel };
}
