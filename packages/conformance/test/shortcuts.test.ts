// Each test takes a shortcut that a fast kernel might, and expects the cases that are aimed at it to notice.
import { expect, test } from 'vitest';
import type { Case } from '../src/cases/case.js';
import { Expectation } from '../src/expectation.js';
import { generate, isHostArray, sizeOf, type HostArray } from '../src/host-array.js';
import { gram } from '../src/ops/gram.js';
import { linearCrossEntropy } from '../src/ops/linear-cross-entropy.js';
import { matmul } from '../src/ops/matmul.js';
import { round, roundAll } from '../src/precision.js';
import { crossEntropyOf } from '../src/reference/cross-entropy.js';
import { product } from '../src/reference/product.js';
import { arrayAt, type TestCall } from '../src/test-call.js';
import type { TestedOp } from '../src/tested-op.js';

function expectCaught(
  op: TestedOp,
  titles: RegExp,
  name: string,
  shortcut: (call: TestCall) => Float64Array,
): void {
  const passes = ({ build }: Case): boolean => {
    const call = build();
    const wanted = { ...op.reference(call).results[name]!, hermitian: false };
    return !new Expectation(wanted).judge({ ...wanted, values: roundAll(wanted.dtype, shortcut(call)) });
  };
  const aimed = op.cases().filter(({ tier, title }) => tier === 'quick' && titles.test(title));
  expect(aimed.length).toBeGreaterThan(0);
  expect(aimed.filter(passes).map(({ title }) => title)).toEqual([]);
}

/** TF32 has the fraction of float16, and these cases' values are within its range. */
const withTf32 = (op: TestedOp, name: string) => (call: TestCall) => {
  const operands = call.operands.map((operand) =>
    isHostArray(operand) && operand.dtype === 'float32'
      ? { ...operand, data: roundAll('float16', operand.data.slice()) }
      : operand,
  );
  return op.reference({ ...call, operands }).results[name]!.data;
};

test.for([
  { op: matmul, titles: /^(layouts|tiles|thin|deep|small batches) float32/, result: 'result' },
  { op: gram, titles: /^plain float32/, result: 'result' },
  { op: linearCrossEntropy, titles: /^in place float32/, result: 'grad' },
])('TF32 fails in $op.name', ({ op, titles, result }) =>
  expectCaught(op, titles, result, withTf32(op, result)),
);

test('a product whose sum is rounded to 16 bits after every 16 terms fails', () => {
  expectCaught(matmul, /^sums beyond 16 bits/, 'result', (call) => {
    const [a, b] = [arrayAt(call, 0), arrayAt(call, 1)];
    const [depth, columns] = b.shape as [number, number];
    return generate([a.shape[0]!, columns], a.dtype, (at) => {
      let sum = 0;
      for (let p = 0; p < depth; p++) {
        sum += a.data[Math.floor(at / columns) * depth + p]! * b.data[p * columns + (at % columns)]!;
        if (p % 16 === 15) sum = round(a.dtype, sum);
      }
      return sum;
    }).data;
  });
});

const rowsOf = ({ shape, data }: HostArray) => ({
  rows: sizeOf(shape.slice(0, -1)),
  columns: shape.at(-1)!,
  data,
});

/** The unfused loss, on logits that are held in `dtype`. */
function unfused(call: TestCall, dtype: HostArray['dtype']) {
  const [x, w, target] = [rowsOf(arrayAt(call, 0)), rowsOf(arrayAt(call, 1)), arrayAt(call, 2)];
  const { data } = product(x, w);
  const logits = generate(
    [...target.shape, w.rows],
    dtype,
    (at) => data[at]! + (call.options.bias?.data[at % w.rows] ?? 0),
  );
  return crossEntropyOf({ ...call, operands: [logits, target] }).results;
}

test('logits that are rounded to 16 bits fail', () => {
  expectCaught(
    linearCrossEntropy,
    /^offset logits b?float16/,
    'loss',
    (call) => unfused(call, arrayAt(call, 0).dtype).loss!.data,
  );
});

test("a mean's gradient that is rounded to float16 after the division fails", () => {
  expectCaught(linearCrossEntropy, /^mean of many rows/, 'gradBias', (call) => {
    const sums = new Float64Array(call.options.bias!.data.length);
    roundAll('float16', unfused(call, 'float32').grad!.data).forEach(
      (value, at) => (sums[at % sums.length]! += value),
    );
    return sums;
  });
});
