import type { Precision } from '../fit/device.js';
import { emptySystem, type System } from '../series/system.js';
import { VAGUE_VARIANCE, VagueStart } from '../series/vague-start.js';

export interface Structure {
  readonly trend: 'level' | 'linear';
  /** `null` if there is no season. */
  readonly period: number | null;
}

/** Of the noise in the observation, and in each component's step. Those that the model lacks are 0. */
export interface StructuralVariances {
  readonly observation: number;
  readonly level: number;
  readonly slope: number;
  readonly seasonal: number;
}

export type Source = keyof StructuralVariances;

export function sourcesOf({ trend, period }: Structure): Source[] {
  const sources: Source[] = ['observation', 'level'];
  if (trend === 'linear') sources.push('slope');
  if (period) sources.push('seasonal');
  return sources;
}

/** The states are the level, the slope, and the season's last `period - 1` effects. */
export function stateOf({ trend }: Structure, source: Exclude<Source, 'observation'>): number {
  return { level: 0, slope: 1, seasonal: trend === 'linear' ? 2 : 1 }[source];
}

export function statesOf(structure: Structure): number {
  return stateOf(structure, 'seasonal') + (structure.period ?? 1) - 1;
}

export function setVariance(system: System, structure: Structure, source: Source, variance: number): void {
  if (source === 'observation') system.observationNoise[0] = variance;
  else system.processNoise[stateOf(structure, source) * (system.states + 1)] = variance;
}

export function structuralSystem(
  structure: Structure,
  variances?: StructuralVariances,
  unit: number = 1,
): System {
  const [m, season] = [statesOf(structure), stateOf(structure, 'seasonal')];
  const system = emptySystem(m);
  const { transition, observation } = system;
  transition[0] = observation[0] = 1;
  if (structure.trend === 'linear') transition[1] = transition[m + 1] = 1;
  if (structure.period) {
    observation[season] = 1;
    transition.fill(-1, season * m + season, (season + 1) * m);
    for (let i = season + 1; i < m; i++) transition[i * m + i - 1] = 1;
  }
  if (variances)
    for (const source of sourcesOf(structure))
      setVariance(system, structure, source, variances[source] / unit ** 2);
  return system;
}

export function startVaguely(system: System, series: Float64Array, dtype: Precision): VagueStart {
  const flat = new Float64Array(system.states);
  flat[0] = 1;
  for (let i = 0; i < system.states; i++)
    system.initialCovariance[i * (system.states + 1)] = VAGUE_VARIANCE[dtype];
  return new VagueStart(system, flat, series, dtype);
}
