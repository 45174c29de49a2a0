import type { Dtype } from '@loglik/core';
import type { PlanExtension } from '@loglik/core/backend';
import { REAL_DTYPES, lossDtype } from '../precision.js';
import type { Random } from '../random.js';
import { arrayAt, type Delivery, type TestCall } from '../test-call.js';
import { CaseTable, defined, shapes, thinned, type Rows, type Spec, type Topic } from './case.js';
import {
  CLASS_REGIMES,
  CLASS_SWEEP,
  logits,
  plantEqualLogits,
  plantSpecialRows,
  plantVastLogits,
  type ClassSpec,
} from './class-rows.js';
import { NEAR_CERTAIN_REGIMES, plantNearCertain } from './near-certain.js';

export interface SoftmaxSpec extends ClassSpec {
  /** The `dtype` option. */
  to?: Dtype;
  delivery?: Delivery;
}

export function softmaxCall(spec: SoftmaxSpec, random: Random): TestCall {
  const { axis, to, delivery } = spec;
  return { operands: [logits(spec, random)], options: defined({ axis, dtype: to }), delivery };
}

export const chooseDelivery = (choose: Random): { delivery?: Delivery } => ({
  delivery: choose.pick([undefined, undefined, undefined, 'fresh', 'host']),
});

export const chooseResultDtype = (choose: Random, { dtype }: Spec): Partial<SoftmaxSpec> => ({
  to: choose.pick([undefined, dtype, lossDtype(dtype)]),
});

export const NO_LOGITS: Rows<ClassSpec> = {
  default: [...shapes([0, 3], [3, 0], [0]), { shape: [2, 3, 0], axis: 1 }],
};

const SPECIAL_ROWS: Topic<SoftmaxSpec> = {
  edit: (call, { axis }) => plantSpecialRows(arrayAt(call, 0), axis),
};
const NEAR_CERTAIN: Topic<SoftmaxSpec> = {
  edit: (call, { axis }) => plantNearCertain(arrayAt(call, 0), axis),
};

/** The cases of an op that takes logits alone. Those of near-certain classes may be `promisedBy` an extension. */
export function softmaxTable(promisedBy?: PlanExtension): CaseTable<SoftmaxSpec> {
  return new CaseTable(REAL_DTYPES, softmaxCall)
    .add('sweep', CLASS_SWEEP, { with: chooseDelivery })
    .add('empty', NO_LOGITS)
    .add('special rows', CLASS_REGIMES, SPECIAL_ROWS)
    .add('vast logits', CLASS_REGIMES, { edit: (call, { axis }) => plantVastLogits(arrayAt(call, 0), axis) })
    .add('near-certain', NEAR_CERTAIN_REGIMES, { ...NEAR_CERTAIN, promisedBy })
    .add('long sum of equal terms', { default: shapes([1, 262144]) }, { edit: plantEqualLogits });
}

/** Adds the cases of the `dtype` option. */
export function addResultDtypeCases(table: CaseTable<SoftmaxSpec>): CaseTable<SoftmaxSpec> {
  const widened: Topic<SoftmaxSpec> = { dtypes: ['float16', 'bfloat16'], with: { to: 'float32' } };
  return table
    .add('widened', thinned(CLASS_SWEEP, 3), widened)
    .add('widened empty', NO_LOGITS, widened)
    .add('widened special rows', CLASS_REGIMES, { ...widened, ...SPECIAL_ROWS })
    .add('widened near-certain', NEAR_CERTAIN_REGIMES, { ...widened, ...NEAR_CERTAIN })
    .add('dtype of the input', { default: shapes([5, 7]) }, { with: (_, { dtype }) => ({ to: dtype }) });
}
