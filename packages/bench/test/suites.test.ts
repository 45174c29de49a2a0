import { readdirSync } from 'node:fs';
import { createCpu } from '@loglik/cpu';
import { describe, expect, it } from 'vitest';
import { workOf } from '../src/compare.js';
import { OPS } from '../src/ops/index.js';
import { HEADLINE_GROUPS, mainSuite, parseWorkload } from '../src/suites.js';
import { sweepSuite } from '../src/sweep.js';
import { BACKEND_NAMES, nameOf } from '../src/workload.js';

const filesIn = (folder: string): string[] => readdirSync(new URL(folder, import.meta.url));
const spelt = (name: string, separator: string): string =>
  name.replace(/[A-Z]/g, (capital) => separator + capital.toLowerCase());

it('times every op of the library', async () => {
  using k = await createCpu();
  const methods: string[] = [];
  for (const name in k) if (k.supports(name, 'float32')) methods.push(name);
  const ops = new Set(methods.map((method) => method.replace(/Backward$|WithGrad$/, '')));
  expect(OPS.map(({ name }) => name).sort()).toEqual([...ops].sort());
});

it.for(OPS)('has a file for $name in each language', ({ name }) => {
  expect(filesIn('../src/ops')).toContain(`${spelt(name, '-')}.ts`);
  expect(filesIn('../python/ops')).toContain(`${spelt(name, '_')}.py`);
});

describe.for(BACKEND_NAMES)('on %s', (backend) => {
  const suite = mainSuite(backend);

  it('every headline has three sizes of a row or a matrix', () => {
    const sizesIn = (group: string) =>
      new Set(suite.filter((each) => each.group === group).map(({ shape }) => shape[1] ?? shape[0]));
    expect(HEADLINE_GROUPS.filter((group) => sizesIn(group).size < 3)).toEqual([]);
  });

  it('every workload can be asked for by its name', () => {
    const names = [...suite, ...sweepSuite(backend)].map(nameOf);
    expect(names.map(parseWorkload).map(nameOf)).toEqual(names);
  });
});

it('gives torch.compile and JAX every workload', () => {
  const suite = mainSuite('cuda');
  const work = workOf(suite, ['torchCompile', 'jax'], 'cuda');
  expect([work.get('torchCompile'), work.get('jax')]).toEqual([suite, suite]);
});

it.for([
  ['nllLoss', 'A workload looks like'],
  ['nllLoss [0,3] float32', 'A workload looks like'],
  ['toString [2,3] float32', '"toString" is not timed'],
  ['nllLoss:sum [2,3] float32', 'no variant "sum". It has: mean'],
  ['nllLoss [2,3] int32', 'must be one of float16'],
  ['softmax [2] float32', 'its classes on a second axis'],
  ['matmul [2,3] float32', 'rows, depth and columns'],
  ['cholesky [2,3] float32', 'two last axes of one size'],
])('refuses the workload %s', ([name, message]) => expect(() => parseWorkload(name!)).toThrow(message));
