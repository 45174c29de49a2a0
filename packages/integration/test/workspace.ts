import { expect, test } from 'vitest';
import { TILE, isTiled, repeat } from '../../conformance/src/checks/tiles.js';
import { sizeOf, type HostArray } from '../../conformance/src/host-array.js';
import { invoke, uploadTo } from '../../conformance/src/invoke.js';
import { OPS } from '../../conformance/src/ops/index.js';
import { Random } from '../../conformance/src/random.js';
import { fullestMethod, type TestedOp } from '../../conformance/src/tested-op.js';
import { eachBackend } from './backends.js';

/** Rows of features have a fixed budget, which linear-workspace.test.ts checks. Series keep checkpoints, within a budget too. */
const ROW_SHAPES = {
  elements: [[64]],
  classes: [[32], [2 ** 12]],
  rows: [[64], [2 ** 12]],
  features: [],
  series: [],
  matrices: [[16, 16]],
  utterances: [
    [16, 64],
    [64, 2048],
  ],
  points: [[8, 128]],
};

/** `gram` may hold its points centred, those weighted, and its result before it is mirrored. */
const copiesOf = ({ name }: TestedOp): number => (name === 'gram' ? 3 : 1);

/** Each with the share of its largest operand's size that it may take as workspace. */
const WORKLOADS = OPS.flatMap((op) =>
  ROW_SHAPES[op.layout].map((row) => ({
    op,
    row,
    share: op.layout === 'matrices' ? 1.2 * copiesOf(op) : 0.1,
  })),
);

/** Declares the test for every op, or on a software GPU for those that `isWorthCompiling`. */
export function testWorkspace(isWorthCompiling: (op: TestedOp) => boolean): void {
  eachBackend(({ name, create, isSoftwareGpu }) => {
    // A GPU holds a lattice and two numbers a class for every utterance at once, which only tiny logits make large.
    const applies = ({ op, row }) => name === 'cpu' || op.layout !== 'utterances' || row[1] > 64;
    test.for(WORKLOADS.filter(applies).filter(({ op }) => !isSoftwareGpu || isWorthCompiling(op)))(
      '$op.name on rows of $row takes its results and bounded workspace',
      async ({ op, row, share }) => {
        using k = await create();
        const shape = [TILE, ...row];
        const call = op.tileCall({ dtype: 'float32', shape }, new Random(op.name));
        const tiles = Math.ceil(2 ** 18 / sizeOf(shape));
        const held: unknown[] = [];
        const operand = (array: HostArray) => {
          const tensor = isTiled(array) ? repeat(k, array, tiles) : uploadTo(k)(array);
          held.push(tensor);
          return tensor;
        };
        // Nothing is disposed, so all that the pool keeps was workspace.
        held.push(invoke(k, fullestMethod(op), call, { operand }));
        const { usedBytes, reservedBytes } = k.memory();
        await k.sync();
        // CUDA copies each of the up to two sets of points.
        const copies = name === 'cuda' && op.layout === 'points' ? 2 : 0;
        expect(reservedBytes - usedBytes).toBeLessThanOrEqual((share + copies) * 4 * tiles * sizeOf(shape));
      },
    );
  });
}
