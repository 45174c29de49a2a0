import { runConformance } from '@loglik/conformance';
import { variants } from '@loglik/webgpu/variants';
import { expect, it } from 'vitest';
import { OWN_LACKS } from '../../conformance/src/lacks.js';
import { gpu } from './adapter.js';

/** The cases, of whichever op, that reach what the variants force. The stress tests give each variant all of them. */
const REGIMES = {
  'staged rows': String.raw`sweep \w+\[300,30\]`,
  'streamed rows': String.raw`sweep float32\[3,4100\]`,
  'strided rows': String.raw`sweep \w+\[3,70,5\]`,
  'looping workgroups': String.raw`\[(20011|20011,2|50,80)\]`,
  'split sums': String.raw`sweep float32\[37,70\]`,
  'tiny matrices': String.raw`sweep float32\[19,7,7\]`,
  'several chunks': String.raw`sweep float32\[(70,136|301,10)\]`,
  panels: String.raw`sweep \w+\[2,70,70\]`,
};

// The first variant is what `createWebGpu()` gives.
it.skipIf(!gpu).each(variants.slice(1))('conforms with $name', async ({ create }) => {
  const names: string[] = [];
  const report = await runConformance(create, {
    tier: 'quick',
    filter: Object.values(REGIMES).join('|'),
    mayLack: OWN_LACKS.webgpu,
    onProgress: ({ name }) => names.push(name),
    print: false,
  });
  expect(report.failures).toEqual([]);
  const unreached = Object.entries(REGIMES).filter(
    ([, pattern]) => !names.some((name) => name.match(pattern)),
  );
  expect(unreached).toEqual([]);
});
