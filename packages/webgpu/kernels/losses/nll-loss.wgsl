// The gradient of contiguous rows. A workgroup sets each row's one slope in a tile of zeros in workgroup memory, and
// then writes the tile as whole quads. So the work for an element does not depend on the rows' length. The next
// tile's labels are in flight meanwhile.
#include nll-gradient
#include tensor-out grad
#switch QUADS_PER_LANE u32
// Enough for all the rows that reach into a tile.
#switch ROWS_PER_LANE u32
#param size u32

const TILE_QUADS = QUADS_PER_LANE * THREADS;
const TILE = 4u * TILE_QUADS;

// The four elements of a quad lie apart, so that neighbouring quads fall in different banks.
var<workgroup> tile: array<f32, TILE>;

fn setInTile(place: u32, x: f32) { tile[place % 4u * TILE_QUADS + place / 4u] = x; }

// An invocation's rows are THREADS apart. Past the tile's last row, it repeats that one.
struct Rows { first: u32, last: u32, labels: array<vec2u, ROWS_PER_LANE> }

fn fetchRows(start: u32) -> Rows {
  var rows = Rows();
  rows.first = start / params.labelCount + local;
  rows.last = (min(start + TILE, params.size) - 1u) / params.labelCount;
  #unroll k ROWS_PER_LANE
  rows.labels[k] = rawLabel(min(rows.first + k * THREADS, rows.last));
  #end
  return rows;
}

fn setSlopes(rows: Rows, start: u32, by: f32) {
  let classes = params.labelCount;
  #unroll k ROWS_PER_LANE
  let row = rows.first + k * THREADS;
  if (row <= rows.last) {
    let slope = slopeAt(row, rows.labels[k], by);
    let place = row * classes + slope.label - start;
    if ((slope.label < classes) & (place < TILE)) { setInTile(place, slope.atLabel); }
    if (slope.label == FAULTY) {
      reportFault(row);
      for (var at = max(row * classes, start); at < min((row + 1u) * classes, start + TILE); at++) {
        setInTile(at - start, nan());
      }
    }
  }
  #end
}

fn run(group: u32) {
  let by = divisor();
  let stride = TILE * params.groups;
  let steps = (params.size - 1u - TILE * group) / stride + 1u;
  var rows = fetchRows(TILE * group);
  #loop step steps
  let start = TILE * group + step * stride;
  setSlopes(rows, start, by);
  if (step + 1u < steps) { rows = fetchRows(start + stride); }
  workgroupBarrier();
  #unroll k QUADS_PER_LANE
  let quad = k * THREADS + local;
  var values = vec4f();
  #unroll j 4
  values[j] = tile[j * TILE_QUADS + quad];
  tile[j * TILE_QUADS + quad] = 0.0;
  #end
  if (start + 4u * quad < params.size) { grad_setQuad(start / 4u + quad, values, params.size); }
  #end
  workgroupBarrier();
  #end
}
