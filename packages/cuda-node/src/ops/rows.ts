import type { Dtype } from '@loglik/core';
import { BYTES_PER_ELEMENT, type ClassLayout } from '@loglik/core/backend';
import type { Pointer } from '../addon.js';
import { ceilPowerOfTwo, clamp, type Gpu } from '../gpu.js';
import type { Parameters } from '../parameters.js';
import { checkClasses, lossBlocks } from './loss.js';

/** How the kernels of kernels/rows/ share out an op's rows. */
export interface RowSchedule {
  readonly kind: 'Few' | 'Long' | 'Slabs' | 'Planes';
  readonly lanes: number;
  readonly capacity: number;
  readonly group: number;
  readonly blocks: number;
  readonly threads: number;
  readonly sharedBytes: number;
}

/** The bytes of an element of the input, and of the second operand beside it in shared memory, if any. */
export interface RowElement {
  readonly bytes: number;
  readonly extraBytes: number;
}

/** More than a tile's padding and the exchange of its lanes' sums. */
const TILE_EXTRA_BYTES = 8448;
const MAX_CLUSTER = 8;
const MAX_LONG_THREADS = 512;

function scheduleFew(gpu: Gpu, { outer, classes, inner }: ClassLayout): RowSchedule {
  return {
    kind: 'Few',
    lanes: 1,
    capacity: classes,
    group: 1,
    blocks: lossBlocks(gpu, Math.ceil((outer * inner) / 256), 16 * gpu.multiprocessors),
    threads: 256,
    sharedBytes: 0,
  };
}

function scheduleLong(
  gpu: Gpu,
  { outer, classes }: ClassLayout,
  { bytes, extraBytes }: RowElement,
): RowSchedule {
  const { tuning } = gpu;
  const packLength = 16 / bytes;
  const slotBytes = 16 + packLength * extraBytes;
  const packs = Math.floor(classes / packLength);
  let cluster = 1;
  // Few rows are split further, to reach more multiprocessors.
  const blockBytes = tuning.longRowBytes / (outer * MAX_CLUSTER <= gpu.multiprocessors ? 4 : 1);
  if (gpu.architecture >= 90)
    cluster = Math.min(ceilPowerOfTwo((packs * slotBytes) / blockBytes), MAX_CLUSTER);
  const share = packs / cluster;
  const packsPerThread = outer < gpu.multiprocessors ? 2 : (tuning.packsPerThread * 16) / slotBytes;
  const lanes = clamp(
    ceilPowerOfTwo(share / (1.5 * packsPerThread)),
    cluster > 1 ? 64 : 2 * packLength,
    MAX_LONG_THREADS,
  );
  const threads = lanes > 32 ? lanes : 128;
  const room = Math.floor(Math.min(tuning.maxLongRowBytes, gpu.sharedBytes) / (threads * slotBytes));
  const capacity = Math.max(1, Math.min(Math.ceil(share / lanes), room));
  const blocks = lossBlocks(gpu, Math.ceil((outer * lanes) / threads), Infinity, cluster);
  return {
    kind: 'Long',
    lanes,
    capacity,
    group: cluster,
    blocks,
    threads,
    sharedBytes: capacity * threads * slotBytes,
  };
}

function scheduleTiled(
  gpu: Gpu,
  { outer, classes, inner }: ClassLayout,
  { bytes, extraBytes }: RowElement,
): RowSchedule {
  const { tuning } = gpu;
  const slotBytes = bytes + extraBytes;
  const tileBytes = Math.min(tuning.maxTileBytes, gpu.sharedBytes - TILE_EXTRA_BYTES);
  const wantedLanes = ceilPowerOfTwo((classes * Math.max(slotBytes, 4)) / tuning.walkBytes);
  const threads = wantedLanes > 4 ? 256 : tuning.tileThreads;
  const finish = (
    lanes: number,
    capacity: number,
    group: number,
    positions: number,
    tiles: number,
  ): RowSchedule => {
    const exchangeBytes = lanes > 1 ? threads * 4 * Math.max(bytes, 4) : 0;
    const sharedBytes = (capacity * positions + 32 / bytes) * slotBytes + exchangeBytes;
    return {
      kind: group ? 'Slabs' : 'Planes',
      lanes,
      capacity,
      group,
      blocks: lossBlocks(gpu, tiles, 32 * gpu.multiprocessors),
      threads,
      sharedBytes,
    };
  };

  // Tiles of slabs start on a pack, so they hold a whole number of packs.
  const grain = 16 / bytes;
  const slabLanes = Math.min(wantedLanes, threads / ceilPowerOfTwo(inner) / grain);
  const fitting = Math.min(threads / slabLanes / inner, tileBytes / (classes * inner * slotBytes));
  const slabs = grain * Math.floor(fitting / grain);
  if (slabLanes >= 1 && slabs >= 1 && inner > 0)
    return finish(slabLanes, classes, slabs, slabs * inner, Math.ceil(outer / slabs));

  // A strip is at least two sectors wide, if the plane is.
  const width = Math.min(Math.max(threads / wantedLanes, 64 / bytes), ceilPowerOfTwo(inner));
  const capacity = clamp(Math.floor(tileBytes / (width * slotBytes)), 1, Math.max(classes, 1));
  return finish(threads / width, capacity, 0, width, outer * Math.ceil(inner / width));
}

export function scheduleRows(gpu: Gpu, layout: ClassLayout, element: RowElement): RowSchedule {
  const { outer, classes, inner } = layout;
  checkClasses(classes, outer * inner);
  if (classes > 0 && classes <= gpu.tuning.maxFewClasses && inner >= 32) return scheduleFew(gpu, layout);
  const isLong = inner === 1 && classes >= gpu.tuning.minLongRow;
  return isLong ? scheduleLong(gpu, layout, element) : scheduleTiled(gpu, layout, element);
}

/** An op's four kernels. */
export function rowKernels(op: string): Readonly<Record<RowSchedule['kind'], string>> {
  return { Few: `${op}Few`, Long: `${op}Long`, Slabs: `${op}Slabs`, Planes: `${op}Planes` };
}

/** A `RowLayout`. */
export function writeRowLayout(
  parameters: Parameters,
  layout: ClassLayout,
  schedule: RowSchedule,
): Parameters {
  return parameters
    .int(layout.outer)
    .int(layout.classes)
    .int(layout.inner)
    .int(schedule.lanes)
    .int(schedule.capacity)
    .int(schedule.group);
}

export function launchRows(gpu: Gpu, { kind, blocks, threads, sharedBytes, group }: RowSchedule): void {
  gpu.launch(blocks, threads, sharedBytes, kind === 'Long' ? group : 1);
}

/** Launches a `MapRows` of kernels/`file`.cu on the plan's fields of those names. */
export function mapRows<Input extends string>(
  gpu: Gpu,
  file: string,
  op: string,
  input: Input,
  extra?: Input,
): (plan: ClassLayout & { dtype: Dtype } & Record<Input | 'out', Pointer>) => void {
  const names = rowKernels(op);
  return (plan) => {
    const bytes = BYTES_PER_ELEMENT[plan.dtype];
    const schedule = scheduleRows(gpu, plan, { bytes, extraBytes: extra ? bytes : 0 });
    writeRowLayout(gpu.prepare(file, names[schedule.kind], plan.dtype), plan, schedule)
      .pointer(plan[input])
      .pointer(extra ? plan[extra] : null)
      .pointer(plan.out);
    launchRows(gpu, schedule);
  };
}
