import type { Backend, GaussianProcessKernel } from '@loglik/core';
import { describe, invalidArgument } from '@loglik/core/backend';
import * as v from 'valibot';
import { type ArimaModel, arimaModel } from '../arima/model.js';
import { POLYNOMIALS } from '../arima/order.js';
import { type ClassifierModel, classifierModel } from '../classifier/model.js';
import { precisionOf } from '../fit/device.js';
import { counted, invalidData, pastLimit } from '../fit/errors.js';
import { type FitReport, FORMAT } from '../fit/model.js';
import { checkKernel, parametersOf } from '../process/kernel.js';
import { type GaussianProcessModel, gaussianProcessModel } from '../process/model.js';
import { type RegressionModel, regressionModel } from '../regression/model.js';
import { type StructuralModel, structuralModel } from '../structural/model.js';
import { type TemperatureModel, temperatureModel } from '../temperature/model.js';
import { type Kind, LENGTHS, SCHEMAS, type Stored } from './schemas.js';

export type AnyModel =
  RegressionModel | ClassifierModel | TemperatureModel | GaussianProcessModel | ArimaModel | StructuralModel;

const OP = 'loadModel';

function refuse(cause: string): never {
  throw invalidData(OP, `the saved model is damaged: ${cause}`);
}

/** Only a series that could not be fitted has parameters that are not numbers. */
function checkParameters({ logLikelihood }: FitReport, coefficients: number[], variances: number[]): void {
  if (Number.isNaN(logLikelihood)) return;
  if (![...coefficients, ...variances].every(Number.isFinite)) refuse('a parameter is not a finite number');
  if (variances.some((variance) => variance < 0)) refuse('a variance is negative');
}

const BUILDERS: { readonly [K in Kind]: (k: Backend, state: Stored<K>) => AnyModel } = {
  regression: (_, state) => regressionModel(state),
  classifier: classifierModel,
  temperature: (_, state) => temperatureModel(state),
  gaussianProcess(k, state) {
    const kernel = state.kernel as GaussianProcessKernel;
    checkKernel(OP, k, kernel, state.columns);
    const absent = parametersOf(kernel, state.columns).find(({ value }) => value === undefined);
    if (absent) refuse(`kernel.${absent.name} is missing`);
    return gaussianProcessModel(k, { ...state, kernel: structuredClone(kernel) });
  },
  arima(_, state) {
    checkParameters(
      state,
      POLYNOMIALS.flatMap((name) => [...state[name]]),
      [state.variance],
    );
    return arimaModel(state);
  },
  structural(k, state) {
    checkParameters(state, [], [...Object.values(state.variances), state.unit]);
    return structuralModel(k, state);
  },
};

function build<K extends Kind>(k: Backend, kind: K, saved: object): AnyModel {
  const parsed = v.safeParse(SCHEMAS[kind], saved, { abortEarly: true });
  if (!parsed.success) {
    const [issue] = parsed.issues;
    refuse(
      `${v.getDotPath(issue)} ${issue.input === undefined ? 'is missing' : `cannot be ${describe(issue.input)}`}`,
    );
  }
  const state = parsed.output as Stored<K>;
  for (const [name, { length }, wanted] of LENGTHS[kind](state))
    if (length !== wanted) refuse(`${name} has ${counted(length, 'number')}, and must have ${wanted}`);
  return BUILDERS[kind](k, state);
}

/** Opens what `JSON.stringify(model)` wrote, once it is parsed. Name the model's type to get its methods. */
export async function loadModel<M extends AnyModel = AnyModel>(k: Backend, saved: unknown): Promise<M> {
  precisionOf(OP, k, 'matmul');
  if (typeof saved !== 'object' || saved === null || !('format' in saved)) {
    const remedy =
      typeof saved === 'string'
        ? '; pass JSON.parse(text)'
        : Array.isArray(saved)
          ? '; load each of its models'
          : '';
    throw invalidArgument(OP, `a saved model is an object with a format, got ${describe(saved)}${remedy}`);
  }
  const { format, kind } = saved as { format: unknown; kind?: unknown };
  if (typeof format === 'number' && format > FORMAT)
    throw pastLimit(
      OP,
      `the model is saved in format ${format}, and this release reads format ${FORMAT}; update @loglik/models`,
    );
  if (format !== FORMAT) refuse(`format cannot be ${describe(format)}`);
  if (typeof kind !== 'string' || !Object.hasOwn(SCHEMAS, kind)) refuse(`kind cannot be ${describe(kind)}`);
  return build(k, kind as Kind, saved) as M;
}
