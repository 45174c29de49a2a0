// A team of SIDE × SIDE makes one tile. The next step's loads are in flight while this step's products are made.
#include scalar
#param batch u32
#param rows u32
#param columns u32
#param depth u32
#param down u32
#param across u32
#param slices u32
#param sliceDepth u32
#param neededSide i32
#param sign f32

const TEAM_SIZE = SIDE * SIDE;
const TEAMS = THREADS / TEAM_SIZE;
const QUADS = SIDE * BLOCKS;
const TILE = 4u * QUADS;

fn linesOf(quad: u32) -> vec4u { return quad / SIDE * 4u * SIDE + quad % SIDE + QUAD * SIDE; }

#include matmul-operand left
#include matmul-operand right
#include view out
#if EFFECT == add
#update out Scalar
#else
#write out Scalar
#endif

fn store(matrix: u32, row: u32, columns: vec4u, sums: Quad) {
  let keep = vec4(row < params.rows) & (columns < vec4(params.columns)) & (vec4i(row - columns) * params.neededSide >= vec4i());
  let start = out_index(matrix, row, 0u);
  #unroll c 4
  if (keep[c]) {
#if EFFECT == mirror
    let sum = entry(sums, c);
    out[out_index(matrix, columns[c], row)] = conj(sum);
    out[start + columns[c]] = select(sum, fromReal(realPart(sum)), row == columns[c]);
#else
    out[start + columns[c]] = entry(sums, c);
#endif
  }
  #end
}

#if EFFECT == add
fn plusOld(matrix: u32, row: u32, columns: vec4u, sums: Quad) -> Quad {
  let at = out_index(matrix, min(row, params.rows - 1u), 0u) + min(columns, vec4(params.columns - 1u));
  return quadOf(out[at.x], out[at.y], out[at.z], out[at.w]) + sums * params.sign;
}
#endif

// The depths at which lines from `first` on can hold anything but 0.
fn reach(first: u32, side: i32) -> vec2u {
  return vec2(select(0u, first, side < 0), select(params.depth, first + TILE, side > 0));
}

fn run(group: u32) {
  let tiles = params.down * params.across;
  let count = params.slices * params.batch * tiles;
#if SIDE == 8 || SIDE == 16
  let wanted = group;
#else
  let wanted = group * TEAMS + local / TEAM_SIZE;
#endif
  let item = min(wanted, count - 1u);
  let result = item / tiles;
  let matrix = result % params.batch;
  let top = item % tiles / params.across * TILE;
  let edge = item % params.across * TILE;
  var start = result / params.batch * params.sliceDepth;
  var end = min(start + params.sliceDepth, params.depth);
#if SIDE == 8 || SIDE == 16
  // A workgroup of one team can skip what is 0 or not needed. Several teams must keep step.
  if (i32(top - edge) * params.neededSide < 0) { return; }
  let leftReach = reach(top, params.leftSide);
  let rightReach = reach(edge, params.rightSide);
  start = max(start, max(leftReach.x, rightReach.x));
  end = min(end, min(leftReach.y, rightReach.y));
  let span = max(end, start) - start;
#else
  let span = params.sliceDepth;
#endif

  let x = local % SIDE;
  let y = local / SIDE % SIDE;
  let staged = local / TEAM_SIZE * STEP * PITCH;
  var sums = array<Block, BLOCKS * BLOCKS>();
  var nextLeft = array<Quad, LOADS>();
  var nextRight = array<Quad, LOADS>();
  if (span > 0u) {
    nextLeft = left_fetch(matrix, top, params.rows, start);
    nextRight = right_fetch(matrix, edge, params.columns, start);
  }
  for (var done = 0u; done < span; done += STEP) {
    left_stage(nextLeft, top, start + done, end);
    right_stage(nextRight, edge, start + done, end);
    workgroupBarrier();
    if (done + STEP < span) {
      nextLeft = left_fetch(matrix, top, params.rows, start + done + STEP);
      nextRight = right_fetch(matrix, edge, params.columns, start + done + STEP);
    }
    for (var k = 0u; k < STEP; k++) {
      var b = array<Quad, BLOCKS>();
      #unroll j BLOCKS
      b[j] = right_staged[staged + k * PITCH + j * SIDE + x];
      #end
      #unroll i BLOCKS
      let a = left_staged[staged + k * PITCH + i * SIDE + y];
      #unroll j BLOCKS
      #unroll r 4
      sums[i * BLOCKS + j][r] = addTimes(sums[i * BLOCKS + j][r], entry(a, r), b[j]);
      #end
      #end
      #end
    }
    workgroupBarrier();
  }

  if (wanted != item) { return; }
  #unroll i BLOCKS
  #unroll j BLOCKS
  let rows = top + linesOf(i * SIDE + y);
  let columns = edge + linesOf(j * SIDE + x);
  var block = sums[i * BLOCKS + j];
#if EFFECT == add
  #unroll r 4
  block[r] = plusOld(result, rows[r], columns, block[r]);
  #end
#endif
  #unroll r 4
  store(result, rows[r], columns, block[r]);
  #end
  #end
  #end
}
