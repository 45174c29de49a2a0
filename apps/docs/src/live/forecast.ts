import { createCpu } from '@loglik/cpu';
import { fitArima, fitStructural, type Forecast } from '@loglik/models';

export const METHODS = { structural: 'Trend and season', arima: 'ARIMA' };

export interface Request {
  values: number[];
  method: keyof typeof METHODS;
  /** 1 for no season. */
  period: number;
  steps: number;
}

export interface Outlook extends Forecast {
  values: number[];
  summary: string;
  warnings: readonly string[];
}

export const MOST_PERIOD = 60;
export const MOST_STEPS = 1000;

function checkCount(what: string, value: number, most: number): void {
  if (!Number.isInteger(value) || value < 1 || value > most)
    throw new Error(`${what} must be a whole number from 1 to ${most}.`);
}

export async function forecast(
  { values, method, period, steps }: Request,
  signal: AbortSignal,
): Promise<Outlook> {
  checkCount('Steps in a season', period, MOST_PERIOD);
  checkCount('Steps ahead', steps, MOST_STEPS);
  using k = await createCpu({ engine: 'wasm' });
  const model = await (
    method === 'arima'
      ? fitArima(k, values, { seasonal: period, signal })
      : fitStructural(k, values, { trend: 'linear', period, signal })
  ).catch((error: Error) => {
    throw new Error(error.message.replace(/^\w+: y/, 'The column').replace(/^\w+: /, ''));
  });
  return {
    ...(await model.forecast(steps)),
    values,
    summary: model.summary().split('\n\nWarning')[0]!,
    warnings: model.warnings,
  };
}
