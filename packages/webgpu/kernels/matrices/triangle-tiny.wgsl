// An invocation works on a whole matrix of N rows, as TRIANGLE_BLOCKS blocks, BLOCKS a side. With the size a constant, the
// padding's arithmetic is compiled away.
#include triangle
#switch N u32
#switch BLOCKS u32
#switch TRIANGLE_BLOCKS u32
// The result is staged in TURNS runs of RUN elements.
#switch RUN u32
#switch TURNS u32
#read input Scalar
#write out Scalar
#param isInputTransposed bool
#param isOutTransposed bool

const AREA = N * N;

// RUN elements of each matrix. The pitch is odd, so that neighbouring matrices start in different banks.
var<workgroup> stage: array<Scalar, THREADS * (RUN | 1u)>;
var<private> blocks: array<Block, TRIANGLE_BLOCKS>;

fn loadedEntry(group: u32, row: u32, column: u32) -> Scalar {
  if (max(row, column) >= N) { return Scalar(); }
  // An invocation past the last matrix repeats it, and writes nothing.
  let start = min(group * THREADS + local, params.batch - 1u) * AREA;
  return input_load(start + select(row * N + column, column * N + row, params.isInputTransposed != 0u));
}

// It is 0 outside the matrix.
fn loadedBlock(group: u32, i: u32, j: u32) -> Block {
  var block = Block();
  #unroll r 4
  let row = 4u * i + r;
  block[r] = quadOf(
    loadedEntry(group, row, 4u * j), loadedEntry(group, row, 4u * j + 1u),
    loadedEntry(group, row, 4u * j + 2u), loadedEntry(group, row, 4u * j + 3u));
  #end
  return block;
}

fn resultAt(row: u32, column: u32) -> Scalar {
  if (column / 4u > row / 4u) { return mirrored(entry(blocks[blockIndex(column / 4u, row / 4u)][column % 4u], row % 4u)); }
  return entry(blocks[blockIndex(row / 4u, column / 4u)][row % 4u], column % 4u);
}

// Writes the matrix whose lower blocks are `blocks`, or NaN if it failed, and reports it. The elements pass through
// workgroup memory, so that neighbouring invocations write neighbouring ones.
fn storeMatrices(group: u32) {
  let count = min(THREADS, params.batch - group * THREADS);
  #unroll turn TURNS
  const length = min(RUN, AREA - turn * RUN);
  if (turn > 0u) { workgroupBarrier(); }
  #unroll k RUN
  if (k < length) {
    const place = vec2((turn * RUN + k) / N, (turn * RUN + k) % N);
    let x = select(resultAt(place.x, place.y), resultAt(place.y, place.x), params.isOutTransposed != 0u);
    stage[local * (RUN | 1u) + k] = select(nanScalar(), x, firstFailure == NONE);
  }
  #end
  workgroupBarrier();
  for (var k = 0u; k < length; k++) {
    let matrix = (k * THREADS + local) / length;
    let at = (k * THREADS + local) % length;
    if (matrix < count) { out[(group * THREADS + matrix) * AREA + turn * RUN + at] = stage[matrix * (RUN | 1u) + at]; }
  }
  #end
  if (local < count) { report(group * THREADS + local, select(firstFailure, 0u, firstFailure == NONE)); }
}
