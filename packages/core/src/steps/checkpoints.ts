/**
 * How many steps of a CTC lattice to keep at a time, at `stepBytes` each. A checkpoint before each such segment takes as
 * much as two steps, so the least memory is with √(2 · steps), and that is taken even if it exceeds the budget.
 */
export function segmentSteps(steps: number, stepBytes: number, budgetBytes: number): number {
  return Math.min(steps, Math.max(Math.floor(budgetBytes / stepBytes), Math.ceil(Math.sqrt(2 * steps))));
}
