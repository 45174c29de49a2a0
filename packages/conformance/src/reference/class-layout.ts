import { sizeOf, type HostArray, type Shape } from '../host-array.js';

/** A tensor seen as positions, each with a row of classes. */
export class ClassLayout {
  readonly classes: number;
  readonly positions: number;
  /** The input's shape without the class axis. */
  readonly positionShape: Shape;
  readonly #inner: number;

  constructor(shape: Shape, axis = -1) {
    const classAxis = axis < 0 ? axis + shape.length : axis;
    this.classes = shape[classAxis]!;
    this.positionShape = shape.filter((_, i) => i !== classAxis);
    this.positions = sizeOf(this.positionShape);
    this.#inner = sizeOf(shape.slice(classAxis + 1));
  }

  index(position: number, label: number): number {
    const within = this.#inner === 1 ? 0 : position % this.#inner;
    return (position - within) * this.classes + label * this.#inner + within;
  }

  readRow(array: HostArray, position: number, row: Float64Array): void {
    const start = this.index(position, 0);
    for (let c = 0; c < this.classes; c++) row[c] = array.data[start + c * this.#inner]!;
  }

  writeRow(values: Float64Array, position: number, valueAt: (label: number) => number): void {
    const start = this.index(position, 0);
    for (let c = 0; c < this.classes; c++) values[start + c * this.#inner] = valueAt(c);
  }
}
