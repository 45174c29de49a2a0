// The gradient of contiguous rows. A workgroup sets each row's one slope in a tile of workgroup memory, which starts
// as zeros, and then writes the tile as whole quads. The work for an element so does not depend on the rows' length.
#include nll-gradient
#include tensor-out grad
#switch QUADS_PER_LANE u32
// How many rows an invocation has in flight.
#switch ROWS_AT_ONCE u32
#param size u32

const TILE_QUADS = QUADS_PER_LANE * THREADS;

// The four elements of a quad lie apart, so that neighbouring quads fall in different banks.
var<workgroup> tile: array<f32, 4u * TILE_QUADS>;

fn setInTile(place: u32, x: f32) { tile[place % 4u * TILE_QUADS + place / 4u] = x; }

fn run(group: u32) {
  let by = divisor();
  let classes = params.labelCount;
  let start = 4u * TILE_QUADS * group;
  let end = min(start + 4u * TILE_QUADS, params.size);
  let lastRow = (end - 1u) / classes;
  for (var first = start / classes + local; first <= lastRow; first += ROWS_AT_ONCE * THREADS) {
    var slopes = array<Slope, ROWS_AT_ONCE>();
    #unroll k ROWS_AT_ONCE
    slopes[k] = slopeAt(min(first + k * THREADS, lastRow), by);
    #end
    #unroll k ROWS_AT_ONCE
    let row = first + k * THREADS;
    let place = row * classes + slopes[k].label - start;
    if ((row <= lastRow) & (slopes[k].label < classes) & (place < end - start)) { setInTile(place, slopes[k].atLabel); }
    if ((row <= lastRow) & (slopes[k].label == FAULTY)) {
      reportFault(row);
      for (var at = max(row * classes, start); at < min((row + 1u) * classes, end); at++) { setInTile(at - start, nan()); }
    }
    #end
  }
  workgroupBarrier();
  #unroll k QUADS_PER_LANE
  let quad = k * THREADS + local;
  let at = QUAD * TILE_QUADS + quad;
  if (start + 4u * quad < end) {
    grad_setQuad(start / 4u + quad, vec4(tile[at.x], tile[at.y], tile[at.z], tile[at.w]), params.size);
  }
  #end
}
