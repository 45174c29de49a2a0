/** The part of a state-space model that moves with no noise. A step gives one number. */
export interface Recursion {
  readonly states: number;
  readonly transition: Float64Array;
  readonly observation: Float64Array;
}

export interface System extends Recursion {
  readonly processNoise: Float64Array;
  readonly observationNoise: Float64Array;
  readonly initialMean: Float64Array;
  readonly initialCovariance: Float64Array;
}

/** The limit of the state-space ops. */
export const MOST_STATES = 64;

export function emptySystem(states: number): System {
  return {
    states,
    transition: new Float64Array(states * states),
    observation: new Float64Array(states),
    processNoise: new Float64Array(states * states),
    observationNoise: new Float64Array(1),
    initialMean: new Float64Array(states),
    initialCovariance: new Float64Array(states * states),
  };
}
