import type { ClassLayout } from '@loglik/core/backend';
import { ceilPowerOfTwo, clamp, type Gpu } from '../gpu.js';
import type { Parameters } from '../parameters.js';
import { checkClasses, lossBlocks } from './loss.js';

/** How the kernels of kernels/rows/ share out an op's rows. */
export interface RowSchedule {
  readonly kind: 'Long' | 'Slabs' | 'Planes';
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

const MAX_CLUSTER = 8;
const MAX_LONG_THREADS = 512;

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
      blocks: lossBlocks(gpu, tiles, (group ? 16 : 64) * gpu.multiprocessors),
      threads,
      sharedBytes,
    };
  };

  // Tiles of slabs start on a pack, so they hold a whole number of packs.
  const grain = 16 / bytes;
  const slabLanes = Math.min(wantedLanes, threads / ceilPowerOfTwo(inner) / grain);
  const fitting = Math.min(threads / slabLanes / inner, tuning.maxTileBytes / (classes * inner * slotBytes));
  const slabs = grain * Math.floor(fitting / grain);
  if (slabLanes >= 1 && slabs >= 1 && inner > 0)
    return finish(slabLanes, classes, slabs, slabs * inner, Math.ceil(outer / slabs));

  // A strip is at least two sectors wide, if the plane is.
  const width = Math.min(Math.max(threads / wantedLanes, 64 / bytes), ceilPowerOfTwo(inner));
  const capacity = clamp(Math.floor(tuning.maxTileBytes / (width * slotBytes)), 1, Math.max(classes, 1));
  return finish(threads / width, capacity, 0, width, outer * Math.ceil(inner / width));
}

export function scheduleRows(gpu: Gpu, layout: ClassLayout, element: RowElement): RowSchedule {
  checkClasses(layout.classes);
  const isLong = layout.inner === 1 && layout.classes >= gpu.tuning.minLongRow;
  return isLong ? scheduleLong(gpu, layout, element) : scheduleTiled(gpu, layout, element);
}

/** An op's three kernels. */
export function rowKernels(op: string): Readonly<Record<RowSchedule['kind'], string>> {
  return { Long: `${op}Long`, Slabs: `${op}Slabs`, Planes: `${op}Planes` };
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
