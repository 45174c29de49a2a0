// WebAssembly holds at most 2 GiB in one tensor, and never gives memory back. Large logits therefore stay on the host,
// and come in a few rows at a time.
import type { Dtype } from '@loglik/core';
import {
  BYTES_PER_ELEMENT,
  computeDtype,
  type CurrentKernels,
  dividesByCount,
  type Fault,
  type LossPlan,
  type Scratch,
  type Typed,
} from '@loglik/core/backend';
import type { Engine, Memory } from './engine.js';

type Kernels = CurrentKernels<Memory>;
type Loss = Omit<LossPlan<Memory>, 'fault'>;

/** Some whole rows. `of` gives an operand's or a result's part, from its dtype and its elements a row. */
interface Piece {
  first: number;
  count: number;
  of<M extends Memory | null>(memory: M, dtype: Dtype, perRow: number): M;
}

const IGNORED_TOKEN = -1;

export function takingPieces(kernels: Kernels, engine: Engine, pieceBytes: number): Partial<Kernels> {
  function* piecesOf(rows: number, rowBytes: number, scratch: Scratch<Memory>): Generator<Piece> {
    const step = Math.max(1, Math.floor(pieceBytes / rowBytes));
    const stages = new Map<Memory, Memory>();
    for (let first = 0; first < rows; first += step) {
      const count = Math.min(step, rows - first);
      function of<M extends Memory | null>(memory: M, dtype: Dtype, perRow: number): M {
        const bytes = perRow * BYTES_PER_ELEMENT[dtype];
        if (!memory?.onHost) return memory && ({ address: memory.address + first * bytes } as M);
        if (!stages.has(memory)) stages.set(memory, scratch(step * bytes));
        const { buffer, byteOffset } = memory.onHost;
        engine.write(
          stages.get(memory)!.address,
          new Uint8Array(buffer, byteOffset + first * bytes, count * bytes),
        );
        return stages.get(memory) as M;
      }
      yield { first, count, of };
    }
  }

  const typedPart = ({ of }: Piece, typed: Typed<Memory>, perRow: number): Typed<Memory> => ({
    dtype: typed.dtype,
    memory: of(typed.memory, typed.dtype, perRow),
  });

  function read<T extends Float32Array | Float64Array | Int32Array>(memory: Memory, into: T): T {
    engine.read(memory.address, into.buffer as ArrayBuffer);
    return into;
  }

  /** `run` also gives what its piece adds to the mean's divisor, through `readNumber` if the kernel counts that. */
  function sumPieces(
    plan: Loss,
    pieces: Iterable<Piece>,
    termsPerRow: number,
    run: (
      piece: Piece,
      loss: Pick<Loss, 'loss' | 'reduction'>,
      readNumber: (memory: Memory) => number,
    ) => number | Fault,
  ): Fault | void {
    const dtype = computeDtype(plan.dtype);
    const Floats = dtype === 'float64' ? Float64Array : Float32Array;
    const readNumber = (memory: Memory): number => read(memory, new Floats(1))[0]!;
    const isReduced = plan.reduction !== 'none';
    const reduction = dividesByCount(plan) ? 'sum' : plan.reduction;
    let [sum, divisor] = [0, 0];
    for (const piece of pieces) {
      const loss = isReduced ? plan.loss : piece.of(plan.loss, dtype, termsPerRow);
      const outcome = run(piece, { loss, reduction }, readNumber);
      if (typeof outcome !== 'number')
        return { ...outcome, index: outcome.index + piece.first * termsPerRow };
      divisor += outcome;
      if (isReduced) sum += readNumber(loss!);
    }
    if (dividesByCount(plan)) sum = divisor === 0 ? plan.emptyMean : sum / divisor;
    if (isReduced) engine.write(plan.loss!.address, Floats.of(sum));
  }

  return {
    scoreTokens(plan, scratch) {
      const { dtype, positions, classes, top } = plan;
      if (!plan.input.onHost) return kernels.scoreTokens(plan, scratch);
      const float = computeDtype(dtype);
      for (const { count, of } of piecesOf(positions, classes * BYTES_PER_ELEMENT[dtype], scratch)) {
        const piece = {
          positions: count,
          input: of(plan.input, dtype, classes),
          labels: of(plan.labels, 'int32', 1),
          logProb: of(plan.logProb, float, 1),
          rank: of(plan.rank, 'int32', 1),
          entropy: of(plan.entropy, float, 1),
          topLogProbs: of(plan.topLogProbs, float, top),
          topIndices: of(plan.topIndices, 'int32', top),
        };
        kernels.scoreTokens({ ...plan, ...piece }, scratch);
      }
    },

    crossEntropy(plan, scratch) {
      const { dtype, classes, inner, labels, probabilities } = plan;
      if (!plan.input.onHost && !probabilities?.memory.onHost) return kernels.crossEntropy(plan, scratch);
      const totalWeight = scratch(8);
      const pieces = piecesOf(plan.outer, classes * inner * BYTES_PER_ELEMENT[dtype], scratch);
      return sumPieces(plan, pieces, inner, (piece, loss, readNumber) => {
        const operands = {
          input: piece.of(plan.input, dtype, classes * inner),
          labels: labels && typedPart(piece, labels, inner),
          probabilities: probabilities && typedPart(piece, probabilities, classes * inner),
        };
        return (
          kernels.crossEntropy({ ...plan, ...loss, ...operands, outer: piece.count, totalWeight }, scratch) ??
          readNumber(totalWeight)
        );
      });
    },

    klDivergence(plan, scratch) {
      const { dtype, classes, target } = plan;
      if (!plan.input.onHost && !target.memory.onHost) return kernels.klDivergence(plan, scratch);
      return sumPieces(
        plan,
        piecesOf(plan.positions, classes * BYTES_PER_ELEMENT[dtype], scratch),
        1,
        (piece, loss) => {
          const labels = piece.of(plan.labels, 'int32', 1);
          const operands = {
            input: piece.of(plan.input, dtype, classes),
            target: typedPart(piece, target, classes),
            labels,
          };
          kernels.klDivergence({ ...plan, ...loss, ...operands, positions: piece.count }, scratch);
          return labels
            ? read(labels, new Int32Array(piece.count)).filter((label) => label !== IGNORED_TOKEN).length
            : piece.count;
        },
      );
    },
  };
}
