// A team of SIDE × SIDE makes one tile. The next step's loads are in flight while this step's products are made.
#include scalar
#switch COMPLEX bool
#switch THREADS u32
#switch SIDE u32
// An invocation has BLOCKS² blocks of the tile.
#switch BLOCKS u32
// A step stages STEP columns of each operand, PITCH quads apart, by LOADS loads an invocation.
#switch STEP u32
#switch PITCH u32
#switch LOADS u32
#switch EFFECT replace add mirror narrow
#param batch u32
#param rows u32
#param columns u32
#param depth u32
#param down u32
#param across u32
#param parts u32
#param partDepth u32
#param sign f32
// One number that multiplies each sum, and then one a column that is added to it.
#include? operand scale
#include? operand bias

const TEAM_SIZE = SIDE * SIDE;
const TEAMS = THREADS / TEAM_SIZE;
const QUADS = SIDE * BLOCKS;
const TILE = 4u * QUADS;

// A tile's lines of one operand, which has `count` of them.
struct Lines { matrix: u32, first: u32, count: u32 }

fn linesOf(quad: u32) -> vec4u { return quad / SIDE * 4u * SIDE + quad % SIDE + QUAD * SIDE; }

#include product-operand left
#include product-operand right
#include triangle-mask out
#param out_offset u32
#param out_pitch u32
#param out_batchStride u32
#if EFFECT == add
#update out Scalar
#elif EFFECT == narrow
#include tensor-out out
#else
#write out Scalar
#endif

fn out_index(matrix: u32, row: u32, column: u32) -> u32 {
  return params.out_offset + matrix * params.out_batchStride + row * params.out_pitch + column;
}

fn store(matrix: u32, row: u32, columns: vec4u, sums: Quad) {
  let keep = vec4(row < params.rows) & (columns < vec4(params.columns)) & out_includes(vec4(row), columns);
  let start = out_index(matrix, row, 0u);
  #unroll c 4
  if (keep[c]) {
#if EFFECT == mirror
    let sum = entry(sums, c);
    out[out_index(matrix, columns[c], row)] = conj(sum);
    out[start + columns[c]] = select(sum, fromReal(realPart(sum)), row == columns[c]);
#elif EFFECT == narrow
    let at = start + columns[c];
    out_setWord(at / 2u, out_narrow(vec4(sums[c])).x, at % 2u == 0u, at % 2u == 1u);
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

fn run(group: u32) {
  let tiles = params.down * params.across;
  let count = params.parts * params.batch * tiles;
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
  var start = result / params.batch * params.partDepth;
  var end = min(start + params.partDepth, params.depth);
#if SIDE == 8 || SIDE == 16
  // A workgroup of one team can skip what is 0 or not needed. Several teams must keep step.
  if (!out_includes(vec4(top), vec4(edge)).x) { return; }
  let leftReach = left_reach(top);
  let rightReach = right_reach(edge);
  start = max(start, max(leftReach.x, rightReach.x));
  end = min(end, min(leftReach.y, rightReach.y));
  let span = max(end, start) - start;
#else
  let span = params.partDepth;
#endif

  let x = local % SIDE;
  let y = local / SIDE % SIDE;
  let staged = local / TEAM_SIZE * STEP * PITCH;
  var sums = array<Block, BLOCKS * BLOCKS>();
  let leftLines = Lines(matrix, top, params.rows);
  let rightLines = Lines(matrix, edge, params.columns);
  var nextLeft = left_Fetched();
  var nextRight = right_Fetched();
  if (span > 0u) {
    nextLeft = left_fetch(leftLines, start);
    nextRight = right_fetch(rightLines, start);
  }
  for (var done = 0u; done < span; done += STEP) {
    left_stage(nextLeft, leftLines, start + done, end);
    right_stage(nextRight, rightLines, start + done, end);
    workgroupBarrier();
    if (done + STEP < span) {
      nextLeft = left_fetch(leftLines, start + done + STEP);
      nextRight = right_fetch(rightLines, start + done + STEP);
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
#if HAS_SCALE
  #unroll r 4
  block[r] *= scale_at(0u);
  #end
#endif
#if HAS_BIAS
  #unroll c 4
  // Only the first part has it.
  let addend = select(0.0, bias_at(min(columns[c], params.columns - 1u)), result == matrix);
  #unroll r 4
  block[r][c] += addend;
  #end
  #end
#endif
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
