// The tiles in which real products are made, and the choice among them by a model of their time.
import { BYTES_PER_ELEMENT, type Product } from '@loglik/core/backend';
import type { Pointer } from '../../device/addon.js';
import type { Gpu } from '../../device/gpu.js';
import type { BlockTileName, ProductTileName } from '../../tuning.js';
import { clamp } from '../arithmetic.js';
import { operandDtype } from './arguments.js';

export interface Tile<Name extends ProductTileName = ProductTileName> {
  readonly name: Name;
  readonly rows: number;
  readonly columns: number;
  /** The TFLOP/s of an H100 that is full of them. */
  readonly rate: number;
  /** Starting and storing a tile costs as much as so many terms. */
  readonly extraDepth: number;
  /** So many tiles' time is lost while a multiprocessor has too few to hide their latency. */
  readonly idleTiles: number;
}

function tile<Name extends ProductTileName>(
  name: Name,
  rows: number,
  columns: number,
  rate: number,
  extraDepth: number,
  idleTiles: number,
): Tile<Name> {
  return { name, rows, columns, rate, extraDepth, idleTiles };
}

/** Their shapes are those of kernels/matrices/product-blocks.cu and product-warpgroups.cu. */
const FLOAT32_TILES = [
  tile('large', 128, 128, 50, 32, 0.2),
  tile('narrow', 128, 112, 47, 32, 0.2),
  tile('medium', 64, 64, 39, 16, 0.5),
  tile('small', 32, 32, 30, 16, 2),
  tile('thin', 128, 16, 22, 16, 1.5),
];
const FLOAT64_TILES = [
  tile('large', 128, 64, 56, 32, 0.2),
  tile('medium', 64, 64, 48, 16, 0.9),
  tile('small', 32, 32, 35, 16, 3),
  tile('thin', 128, 16, 25, 16, 1.5),
];
const HALF_TILES = [
  tile('large', 128, 128, 320, 128, 0.4),
  tile('medium', 64, 64, 180, 64, 1),
  tile('small', 32, 32, 82, 32, 3),
  tile('thin', 128, 16, 70, 32, 1),
];
const HOPPER_TILES = [
  tile('warpgroups256', 128, 256, 830, 200, 0.05),
  tile('warpgroups192', 128, 192, 815, 80, 0.1),
  tile('warpgroups64', 128, 64, 420, 80, 0.1),
  ...HALF_TILES,
];

const H100_MULTIPROCESSORS = 132;
const H100_BYTES_A_MICROSECOND = 3e6;
/** The most that the parts of a split product may hold. */
const MAX_PARTS_BYTES = 64 * 2 ** 20;
/** The tiles that a split aims to give each multiprocessor. With 0 there is no split. */
const FILLINGS = [0, 1, 2, 3, 4, 8, 16];

export function isBlockTile(each: Tile): each is Tile<BlockTileName> {
  return !each.name.startsWith('warpgroups');
}

/** A thin or narrow tile lies along the result's longer axis. */
export function isSwapped({ name }: Tile, { rows, columns }: Product<Pointer>): boolean {
  return (name === 'thin' || name === 'narrow') && rows < columns;
}

function tilesFor(gpu: Gpu, { dtype, half }: Product<Pointer>, allowsWarpgroups: boolean): readonly Tile[] {
  const halfTiles = allowsWarpgroups ? HOPPER_TILES : HALF_TILES;
  const tiles: readonly Tile[] = half ? halfTiles : dtype === 'float32' ? FLOAT32_TILES : FLOAT64_TILES;
  for (const name of gpu.tuning.forcedProductTiles) {
    const forced = tiles.find((each) => each.name === name);
    if (forced) return [forced];
  }
  return tiles;
}

function countNeeded(each: Tile, product: Product<Pointer>): number {
  const swaps = isSwapped(each, product);
  const down = Math.ceil(product.rows / (swaps ? each.columns : each.rows));
  const across = Math.ceil(product.columns / (swaps ? each.rows : each.columns));
  return (
    product.batch * (product.needed === 'full' ? down * across : (down * across + Math.max(down, across)) / 2)
  );
}

function sumsBytes({ dtype, batch, rows, columns }: Product<Pointer>): number {
  return batch * rows * columns * BYTES_PER_ELEMENT[dtype];
}

function microseconds(gpu: Gpu, each: Tile, product: Product<Pointer>, parts: number): number {
  const { batch, rows, columns, depth } = product;
  const rounds = Math.ceil((countNeeded(each, product) * parts) / gpu.multiprocessors) + each.idleTiles;
  const terms = each.rows * each.columns * (depth / parts + each.extraDepth);
  const arithmetic = (2e-6 * H100_MULTIPROCESSORS * rounds * terms) / each.rate;
  const operandBytes = batch * (rows + columns) * depth * BYTES_PER_ELEMENT[operandDtype(product)];
  // Where reading the operands is the limit, less arithmetic still hides better.
  const whole = Math.max(arithmetic, operandBytes / H100_BYTES_A_MICROSECOND) + arithmetic / 10;
  const launch = isBlockTile(each) ? 0 : 1;
  if (parts === 1) return launch + whole;
  const launches = gpu.tuning.splitMicroseconds * (product.half?.narrows ? 2 : 1);
  return launch + whole + launches + (2 * parts * sumsBytes(product)) / H100_BYTES_A_MICROSECOND;
}

export function fastestTile(
  gpu: Gpu,
  product: Product<Pointer>,
  parts: number,
  allowsWarpgroups: boolean,
): Tile {
  const tiles = tilesFor(gpu, product, allowsWarpgroups);
  const times = tiles.map((each) => microseconds(gpu, each, product, parts));
  return tiles[times.indexOf(Math.min(...times))]!;
}

export function fastestParts(gpu: Gpu, whole: Product<Pointer>, allowsWarpgroups: boolean): number {
  const most = Math.floor(
    Math.min(whole.depth / gpu.tuning.minSplitDepth, MAX_PARTS_BYTES / sumsBytes(whole)),
  );
  if (most < 2) return 1;
  let [best, bestTime] = [1, Infinity];
  for (const each of tilesFor(gpu, whole, allowsWarpgroups)) {
    const perFilling = gpu.multiprocessors / countNeeded(each, whole);
    for (const filling of FILLINGS) {
      const parts = clamp(Math.floor(filling * perFilling), 1, most);
      const time = microseconds(gpu, each, whole, parts);
      if (time < bestTime) [best, bestTime] = [parts, time];
      if (parts === most) break;
    }
  }
  return best;
}
