// Like block-out.wgsl for unaligned real rows, but four neighbours write each row of a block, and so in one request.
#include block
#include view $
#write $ Scalar

var<workgroup> $_rows: array<Quad, THREADS>;
// Where each invocation's block starts, and its rows and columns within the matrix as 8 · rows + columns.
var<workgroup> $_places: array<vec2u, THREADS>;

// The whole workgroup calls it.
fn $_spreadBlock(isWanted: bool, matrix: u32, i: u32, j: u32, size: vec2u, block: Block) {
  let room = select(vec2u(), min($_room(i, j, size), vec2(4u)), isWanted);
  let column = local % 4u;
  var stored = block;
  if ($_isTransposed()) { stored = flipped(block); }
  var places = array<vec2u, 4>();
  #unroll r 4
  workgroupBarrier();
  $_rows[local] = stored[r];
  if (r == 0u) { $_places[local] = vec2($_index(matrix, 4u * i, 4u * j), 8u * room.x + room.y); }
  workgroupBarrier();
  #unroll k 4
  let owner = (k * THREADS + local) / 4u;
  if (r == 0u) { places[k] = $_places[owner]; }
  if ((r < places[k].y / 8u) & (column < places[k].y % 8u)) {
    $[places[k].x + r * params.$_pitch + column] = $_rows[owner][column];
  }
  #end
  #end
}
