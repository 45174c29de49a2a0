import { LoglikError, type Dtype } from '@loglik/core';
import type { PlanExtension } from '@loglik/core/backend';
import type { Judge } from '../expectation.js';
import { sizeOf, type Shape } from '../host-array.js';
import { Random } from '../random.js';
import type { TestCall } from '../test-call.js';

/** Each tier includes those before it. */
export const TIERS = ['quick', 'default', 'full'] as const;
export type Tier = (typeof TIERS)[number];

export function readTier(name: string): Tier {
  const tier = TIERS.find((each) => each === name);
  if (tier) return tier;
  throw new LoglikError('INVALID_ARGUMENT', `tier must be one of ${TIERS.join(', ')}, got ${name}`);
}

/** Where a case does not apply. */
interface Conditions {
  /** Only a driver that lists this extension promises the case's accuracy. */
  promisedBy?: PlanExtension;
}

export interface Case extends Conditions {
  /** Unique within its table, and the seed of its data. */
  title: string;
  dtype: Dtype;
  tier: Tier;
  /** The number of elements of the shape in its title. */
  size: number;
  /** Its data is random, with nothing extreme or bad planted. */
  isOrdinary: boolean;
  build(): TestCall;
  /** Judges the one result, in place of the comparison with the reference. */
  judge?(call: TestCall): Judge;
}

/** A case's settings, which its title spells out. A dtype in an option's place asks for a tensor of that dtype. */
export interface Spec {
  dtype: Dtype;
  shape: Shape;
}

/** A spec without its dtype. */
export type Row<S extends Spec> = Omit<S, 'dtype'>;
export type Rows<S extends Spec> = Partial<Record<Tier, readonly Row<S>[]>>;

export interface Topic<S extends Spec> extends Conditions {
  /** Settings for every row, or seeded choices of them. The row's own come first. */
  with?: Partial<S> | ((choose: Random, spec: S) => Partial<S>);
  /** Plants special values in the random data. */
  edit?(call: TestCall, spec: S): void;
  /** Default: there is no `edit`. */
  isOrdinary?: boolean;
  dtypes?: readonly Dtype[];
}

/** Up to these sizes, a row of the default tier runs in every dtype, in every element width, and in two dtypes. */
const MOST_FOR = { everyDtype: 256, everyWidth: 4096, twoDtypes: 20_000 };

/** The dtypes that a row runs in at its own tier. Rows take turns, so each size class still meets every dtype. */
function dtypesDue(dtypes: readonly Dtype[], tier: Tier, size: number, turn: number): readonly Dtype[] {
  const others = dtypes.filter((dtype) => dtype !== 'float32');
  const pair = dtypes.filter((dtype) => dtype === 'float32' || dtype === others[turn % others.length]);
  if (tier !== 'default') return pair;
  if (size <= MOST_FOR.everyDtype) return dtypes;
  if (size <= MOST_FOR.everyWidth)
    return dtypes.filter((dtype) => dtype !== (turn % 2 ? 'float16' : 'bfloat16'));
  return size <= MOST_FOR.twoDtypes ? pair : [pair[turn % pair.length]!];
}

function titleOf(topic: string, { dtype, shape, ...settings }: Spec): string {
  const words = Object.entries(settings)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${Array.isArray(value) ? `[${value}]` : value}`);
  return [topic, `${dtype}[${shape}]`, ...words].join(' ');
}

/** An op's case table. */
export class CaseTable<S extends Spec> {
  readonly cases: Case[] = [];
  #turn = 0;

  constructor(
    private readonly dtypes: readonly Dtype[],
    private readonly build: (spec: S, random: Random) => TestCall,
  ) {}

  /** Adds each row in every dtype. To bound the time, some dtypes run a tier later than the row. */
  add(name: string, rows: Rows<S>, topic: Topic<S> = {}): this {
    const dtypes = topic.dtypes ?? this.dtypes;
    TIERS.forEach((tier, level) => {
      for (const row of rows[tier] ?? []) {
        const due = dtypesDue(dtypes, tier, sizeOf(row.shape), this.#turn++);
        for (const dtype of dtypes) {
          const dueAt = due.includes(dtype) ? tier : TIERS[level + 1];
          if (dueAt) this.#addCase(name, { dtype, ...row } as S, dueAt, topic);
        }
      }
    });
    return this;
  }

  #addCase(name: string, row: S, tier: Tier, topic: Topic<S>): void {
    const settings =
      typeof topic.with === 'function' ? topic.with(new Random(titleOf(name, row)), row) : topic.with;
    const spec = { ...settings, ...row };
    const title = titleOf(name, spec);
    const build = (): TestCall => {
      const call = this.build(spec, new Random(title));
      topic.edit?.(call, spec);
      return call;
    };
    const { edit, isOrdinary = !edit, promisedBy } = topic;
    const size = sizeOf(spec.shape);
    this.cases.push({ title, dtype: spec.dtype, tier, size, isOrdinary, promisedBy, build });
  }
}

export const shapes = (...list: Shape[]): { shape: Shape }[] => list.map((shape) => ({ shape }));

/** Each size with its two neighbours. */
export const around = (...sizes: number[]): number[] => sizes.flatMap((size) => [size - 1, size, size + 1]);

/** One row in every `step` of each tier. */
export function thinned<S extends Spec>(rows: Rows<S>, step: number): Rows<S> {
  return Object.fromEntries(TIERS.map((tier) => [tier, rows[tier]?.filter((_, i) => i % step === 0)]));
}

export function mapRows<S extends Spec, R>(
  rows: Rows<S>,
  change: (row: Row<S>) => R,
): Partial<Record<Tier, R[]>> {
  return Object.fromEntries(TIERS.map((tier) => [tier, rows[tier]?.map(change)]));
}

/** Builds a call after each of the `choosers` in turn has drawn its settings. */
export function withChoices<S extends Spec>(
  build: (spec: S, random: Random) => TestCall,
  ...choosers: ((choose: Random, spec: NoInfer<S>) => Partial<NoInfer<S>>)[]
): (spec: Spec, random: Random) => TestCall {
  return (spec, random) =>
    build(
      choosers.reduce((chosen, next) => ({ ...chosen, ...next(random, chosen) }), spec as S),
      random,
    );
}

/** Every way of giving some of a shape's axes a size of 1. */
export function broadcasts(shape: Shape): Shape[] {
  return Array.from({ length: 2 ** shape.length }, (_, ones) =>
    shape.map((size, axis) => ((ones >> axis) & 1 ? 1 : size)),
  );
}

export const withRandomOnes = (choose: Random, shape: Shape): Shape =>
  shape.map((size) => choose.pick([size, size, 1]));

/** Drops the keys whose value is `undefined`, so that defaults are exercised by leaving options out. */
export function defined<T extends object>(options: T): T {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as T;
}
