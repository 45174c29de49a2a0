import { numberOption, type NumberRule, type Options } from '../options.js';
import type { LogitScale } from '../plans/index.js';

export interface TemperatureOption {
  /** Divides the logits. It is positive. Default 1. */
  temperature?: number;
}

export interface LogitScaleOptions extends TemperatureOption {
  /** Makes each logit softcap · tanh(x / softcap), before `temperature`. `-Infinity` stays a mask. Default: none. */
  softcap?: number | null;
}

export const LOGIT_SCALE_OPTIONS = ['softcap', 'temperature'];

/** It and its reciprocal are then normal in `float32`. */
const SCALE: NumberRule = {
  words: 'a positive number, from 1e-30 to 1e30',
  holds: (x) => x >= 1e-30 && x <= 1e30,
};

export function readTemperature(op: string, { temperature }: Options): number {
  return numberOption(op, 'temperature', temperature, 1, SCALE);
}

export function readLogitScale(op: string, options: Options): LogitScale {
  return {
    softcap: numberOption(op, 'softcap', options.softcap ?? undefined, 0, SCALE),
    temperature: readTemperature(op, options),
  };
}
