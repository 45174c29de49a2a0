import type { RealDtype } from '@loglik/core';
import { BYTES_PER_ELEMENT, type ClassLayout } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import type { Gpu } from '../device/gpu.js';
import { type Kernel, kernels, type MapRowsArguments, type RowLayout } from '../generated/arguments.js';
import { ceilPowerOfTwo, clamp } from './arithmetic.js';
import { checkClasses } from './labels.js';
import { lossBlocks } from './loss.js';

type Kind = 'Few' | 'Long' | 'Slabs' | 'Planes';

/** How the kernels of kernels/losses/rows/ share out an op's rows. */
export interface RowSchedule {
  readonly kind: Kind;
  readonly layout: RowLayout;
  readonly blocks: number;
  readonly threads: number;
  readonly sharedBytes: number;
}

/** What an op holds in shared memory. */
export interface RowFootprint {
  /** Of an element of the row. */
  readonly bytes: number;
  /** Of an element of a second operand beside it, or 0. */
  readonly extraBytes: number;
  /** Soft targets double the numbers of a thread's `RowSums`. */
  readonly hasSoftTargets: boolean;
}

/** A tile is padded by up to two packs. */
const TILE_PADDING_BYTES = 32;
/** More than that padding, and the exchange of the lanes' sums. */
const TILE_EXTRA_BYTES = 12544;
const UNALIGNED_STRIP_BYTES = 512;
const MAX_CLUSTER = 8;
const MAX_LONG_THREADS = 512;

function scheduleFew(gpu: Gpu, { outer, classes, inner }: ClassLayout, { bytes }: RowFootprint): RowSchedule {
  return {
    kind: 'Few',
    layout: { outer, classes, inner, lanes: 1, capacity: classes, group: 1 },
    blocks: lossBlocks(gpu, Math.ceil((outer * inner) / 256), 16 * gpu.multiprocessors),
    threads: 256,
    sharedBytes: inner === 1 ? 256 * classes * bytes : 0,
  };
}

export function scheduleLong(
  gpu: Gpu,
  { outer, classes }: ClassLayout,
  { bytes, extraBytes }: RowFootprint,
  {
    leastLanes = 32 / bytes,
    packsPerThread: wantedPacks = gpu.tuning.packsPerThread,
    mostBlocks = Infinity,
  } = {},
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
  const packsPerThread = outer < gpu.multiprocessors ? 2 : (wantedPacks * 16) / slotBytes;
  const lanes = clamp(
    ceilPowerOfTwo(share / (1.5 * packsPerThread)),
    cluster > 1 ? 64 : leastLanes,
    MAX_LONG_THREADS,
  );
  const threads = lanes > 32 ? lanes : 128;
  const room = Math.floor(Math.min(tuning.maxLongRowBytes, gpu.sharedBytes) / (threads * slotBytes));
  const capacity = Math.max(1, Math.min(Math.ceil(share / lanes), room));
  const blocks = lossBlocks(gpu, Math.ceil((outer * lanes) / threads), mostBlocks, cluster);
  return {
    kind: 'Long',
    layout: { outer, classes, inner: 1, lanes, capacity, group: cluster },
    blocks,
    threads,
    sharedBytes: capacity * threads * slotBytes,
  };
}

function scheduleTiled(
  gpu: Gpu,
  { outer, classes, inner }: ClassLayout,
  { bytes, extraBytes, hasSoftTargets }: RowFootprint,
): RowSchedule {
  const { tuning } = gpu;
  const slotBytes = bytes + extraBytes;
  const tileBytes = Math.min(tuning.maxTileBytes, gpu.sharedBytes - TILE_EXTRA_BYTES);
  const wantedLanes = ceilPowerOfTwo((classes * Math.max(slotBytes, 4)) / tuning.walkBytes);
  const sumsBytes = (hasSoftTargets ? 6 : 3) * Math.max(bytes, 4);
  const threads = wantedLanes > 4 ? 256 : tuning.tileThreads;
  const finish = (
    lanes: number,
    capacity: number,
    group: number,
    positions: number,
    tiles: number,
    mostBlocks = 32 * gpu.multiprocessors,
  ): RowSchedule => {
    const exchangeBytes = lanes > 1 ? threads * sumsBytes : 0;
    const sharedBytes = (capacity * positions + TILE_PADDING_BYTES / bytes) * slotBytes + exchangeBytes;
    return {
      kind: group ? 'Slabs' : 'Planes',
      layout: { outer, classes, inner, lanes, capacity, group },
      blocks: lossBlocks(gpu, tiles, mostBlocks),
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
  const usual = Math.min(Math.max(threads / wantedLanes, 64 / bytes), ceilPowerOfTwo(inner));
  // Unaligned strips share lines with their neighbours, so they are wider if they can be, and start together.
  const skew = inner % grain;
  const wide = Math.min(UNALIGNED_STRIP_BYTES / bytes, threads, ceilPowerOfTwo(inner));
  const room = Math.min(tuning.maxLongRowBytes, gpu.sharedBytes) - TILE_EXTRA_BYTES;
  const widens = skew > 0 && wide > usual && classes * (wide + skew) * slotBytes <= room;
  const width = widens ? wide : usual;
  // As in `PlaneTiles` of kernels/losses/rows/tiled-rows.cuh.
  const pitch = width + (width >= 16 * grain ? skew : 0);
  const capacity = widens ? classes : Math.min(Math.floor(tileBytes / (pitch * slotBytes)), classes);
  const tiles = outer * Math.ceil(inner / width);
  const isNarrow = skew > 0 && width * bytes <= UNALIGNED_STRIP_BYTES;
  return finish(threads / width, capacity || 1, 0, pitch, tiles, isNarrow ? Infinity : undefined);
}

export function scheduleRows(gpu: Gpu, layout: ClassLayout, footprint: RowFootprint): RowSchedule {
  const { outer, classes, inner } = layout;
  checkClasses(classes, outer * inner);
  if (classes > 0 && classes <= gpu.tuning.maxFewClasses && (inner === 1 || inner >= 32))
    return scheduleFew(gpu, layout, footprint);
  const isLong = inner === 1 && classes >= gpu.tuning.minLongRow;
  return isLong ? scheduleLong(gpu, layout, footprint) : scheduleTiled(gpu, layout, footprint);
}

type KernelName = keyof typeof kernels;
type RowOp = { [Name in KernelName]: Name extends `${infer Op}Few` ? Op : never }[KernelName];

/** An op's four kernels. */
export function rowKernels<Op extends RowOp>(op: Op): { [K in Kind]: (typeof kernels)[`${Op}${K}`] } {
  return {
    Few: kernels[`${op}Few`],
    Long: kernels[`${op}Long`],
    Slabs: kernels[`${op}Slabs`],
    Planes: kernels[`${op}Planes`],
  };
}

export function launchRows<Arguments>(
  gpu: Gpu,
  kernel: Kernel<Arguments>,
  dtype: string,
  { kind, layout, blocks, threads, sharedBytes }: RowSchedule,
  args: NoInfer<Arguments>,
): void {
  gpu.load(kernel, dtype).launch(args, blocks, threads, sharedBytes, kind === 'Long' ? layout.group : 1);
}

/** Launches an op of kernels/losses/rows/map-rows.cuh. One that `widens` holds its rows as `float32`. */
export function mapRows(
  gpu: Gpu,
  family: Readonly<Record<Kind, Kernel<MapRowsArguments>>>,
  plan: ClassLayout & { dtype: RealDtype; out: Pointer; widens?: boolean },
  input: Pointer,
  extra: Pointer | null = null,
): void {
  const { dtype, widens, out } = plan;
  const bytes = widens ? 4 : BYTES_PER_ELEMENT[dtype];
  const schedule = scheduleRows(gpu, plan, {
    bytes,
    extraBytes: extra === null ? 0 : bytes,
    hasSoftTargets: false,
  });
  const args = { layout: schedule.layout, input, extra, out };
  launchRows(gpu, family[schedule.kind], widens ? `${dtype}_widened` : dtype, schedule, args);
}
