/**
 * How many steps of a CTC lattice or of a series to keep at a time, at `stepBytes` each. A checkpoint before each such segment takes as
 * much as two steps, so the least memory is with √(2 · steps), and that is taken even if it exceeds the budget.
 */
export function segmentSteps(steps: number, stepBytes: number, budgetBytes: number): number {
  return Math.min(
    steps,
    Math.max(Math.floor(budgetBytes / (stepBytes || 1)), Math.ceil(Math.sqrt(2 * steps))),
  );
}

/** A run of steps. `before` and `after` are the checkpoints that it starts from and leaves, if any. */
export interface Segment {
  index: number;
  before: number | null;
  after: number | null;
  /** Once it has gone forward, it goes back over the same steps. */
  goesBack: boolean;
}

/** The order of segments. Going back takes a checkpoint for each but the last, and going forward alone takes one. */
export function walkSegments(count: number, goesBack: boolean, run: (segment: Segment) => void): void {
  const after = (index: number): number | null =>
    index < 0 || index === count - 1 ? null : goesBack ? index : 0;
  for (let index = 0; index < count - Number(goesBack); index++)
    run({ index, before: after(index - 1), after: after(index), goesBack: false });
  if (!goesBack) return;
  for (let index = count - 1; index >= 0; index--)
    run({ index, before: after(index - 1), after: null, goesBack });
}
