/** How a fit went. */
export interface FitReport {
  /** With every constant. */
  readonly logLikelihood: number;
  readonly aic: number;
  /** If it is `false`, `warnings` says why. */
  readonly converged: boolean;
  readonly iterations: number;
  readonly warnings: readonly string[];
}

/** What `JSON.stringify(model)` writes, and `loadModel` reads. */
export interface SavedModel {
  readonly format: number;
  readonly kind: string;
  readonly [field: string]: unknown;
}

/** What every model has. */
export interface Model extends FitReport {
  /** A table, as plain text. */
  summary(): string;
  toJSON(): SavedModel;
}

export const FORMAT = 1;

export function reportOf({ logLikelihood, aic, converged, iterations, warnings }: FitReport): FitReport {
  return { logLikelihood, aic, converged, iterations, warnings };
}

export function aicOf(logLikelihood: number, parameters: number): number {
  return 2 * parameters - 2 * logLikelihood;
}

/** JSON has no typed array, NaN or infinity. */
function encode(value: unknown): unknown {
  if (typeof value === 'number') return Number.isFinite(value) ? value : String(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return Array.from(value as unknown[], encode);
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, encode(field)]));
}

export function save(kind: string, state: FitReport): SavedModel {
  return { format: FORMAT, kind, ...(encode(state) as object) };
}
