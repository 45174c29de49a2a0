import { listKernels, wrapCpu, wrapCuda, type Unit } from './cpp.js';
import type { Word } from './layout.js';
import type { Kernel } from './model.js';

export interface Target {
  readonly words: readonly Word[];
  /** What stands for a pointer in TypeScript, and how to get the address of one called `pointer`. */
  readonly pointer: { readonly type: string; readonly address: string };
  readonly wrap: (unit: Unit) => string[];
  readonly headers: Readonly<Record<string, (kernels: readonly Kernel[]) => string[]>>;
}

export const TARGETS = {
  cpu: {
    words: [8, 4],
    pointer: { type: '{ readonly address: number }', address: 'pointer.address' },
    wrap: wrapCpu,
    headers: { 'kernel-list.h': listKernels },
  },
  cuda: { words: [8], pointer: { type: 'number', address: 'pointer' }, wrap: wrapCuda, headers: {} },
} satisfies Record<string, Target>;
