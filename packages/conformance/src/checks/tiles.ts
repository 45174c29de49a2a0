import type { Backend, Tensor } from '@loglik/core';
import { encode, generate, sizeOf, zeros, type HostArray, type Shape } from '../host-array.js';
import { ClassLayout } from '../reference/class-layout.js';
import { estimate, type Estimate } from '../reference/outcome.js';

/**
 * A huge tensor is one small tile repeated along its first axis, so the reference needs only the tile. The tile's
 * length is a prime, so an index that wraps at a power of two lands on other values.
 */
export const TILE = 61;

export const isTiled = ({ shape }: HostArray): boolean => shape[0] === TILE;

const repeatedShape = (shape: Shape, tiles: number): Shape => [TILE * tiles, ...shape.slice(1)];

/** Uploads a tile `tiles` times over. */
export function repeat(backend: Backend, tile: HostArray, tiles: number): Tensor {
  const { data } = encode(tile);
  const bytes = new Uint8Array(data.byteLength * tiles);
  bytes.set(new Uint8Array(data.buffer));
  for (let filled = data.byteLength; filled < bytes.length; filled *= 2) bytes.copyWithin(filled, 0, filled);
  const View = data.constructor as new (buffer: ArrayBuffer) => typeof data;
  return backend.tensor({
    data: new View(bytes.buffer),
    shape: repeatedShape(tile.shape, tiles),
    dtype: tile.dtype,
  });
}

/**
 * A tile that is 0 but for one value in each row. `nllLossBackward` can write its repetitions on the device from
 * a few bytes a row, and `nllLoss` can fetch one value from each row of a result.
 */
export class Spikes {
  readonly tile: HostArray;
  readonly #layout: ClassLayout;
  readonly #columns: HostArray;
  readonly #negatedHeights: HostArray;
  readonly #probes: HostArray;

  constructor(
    like: HostArray,
    private readonly axis: number | undefined,
  ) {
    const layout = new ClassLayout(like.shape, axis);
    const { classes, positionShape } = layout;
    const labels = classes > 256 ? 'int32' : 'uint8';
    this.#layout = layout;
    // In square matrices this is the diagonal.
    this.#columns = generate(positionShape, labels, (row) => row % classes);
    this.#negatedHeights = generate(positionShape, 'bfloat16', (row) => -(TILE + (row % TILE)) / 128);
    this.#probes = generate(positionShape, labels, (row) => (row % 3 === 2 ? classes - 1 : row % classes));
    this.tile = zeros(like.shape, like.dtype);
    this.#columns.data.forEach(
      (column, row) => (this.tile.data[layout.index(row, column)] = -this.#negatedHeights.data[row]!),
    );
  }

  repeat(backend: Backend, tiles: number): Tensor {
    return backend.scope(() => {
      const out = backend.empty(repeatedShape(this.tile.shape, tiles), this.tile.dtype);
      const [heights, columns] = [
        repeat(backend, this.#negatedHeights, tiles),
        repeat(backend, this.#columns, tiles),
      ];
      return backend.nllLossBackward(heights, out, columns, { axis: this.axis, reduction: 'none', out });
    });
  }

  /** The negation of one value from each row of a result of the repeated tile's shape. */
  probe(backend: Backend, result: Tensor): Tensor {
    const probes = repeat(backend, this.#probes, result.size / sizeOf(this.tile.shape));
    return backend.nllLoss(result, probes, { axis: this.axis, reduction: 'none' });
  }

  /** What `probe` gives for each tile. */
  probeEstimate(whole: Estimate): Estimate {
    const probed = estimate(this.#probes.shape, whole.dtype);
    this.#probes.data.forEach((column, row) => {
      probed.data[row] = -whole.data[this.#layout.index(row, column)]!;
      probed.scale[row] = whole.scale[this.#layout.index(row, column)]!;
    });
    return probed;
  }
}
