#switch COMPLEX bool
#include scalar
#include square-tiles
#read? input Scalar
#read? info u32
#write out Scalar
#param lowerDirect f32
#param lowerMirrored f32
#param diagonalDirect f32
#param diagonalMirrored f32
#param diagonalShift f32
#param upperDirect f32
#param upperMirrored f32

fn run(group: u32) {
  var cells = array<Cell, 4>();
  var factors = array<vec2f, 4>();
  var direct = array<Scalar, 4>();
  var mirrored = array<Scalar, 4>();
  #unroll k 4
  let cell = cellOf(group, k);
  var factor = vec2(params.diagonalDirect, params.diagonalMirrored);
  factor = select(factor, vec2(params.lowerDirect, params.lowerMirrored), cell.row > cell.column);
  factor = select(factor, vec2(params.upperDirect, params.upperMirrored), cell.row < cell.column);
  if (cell.isLive && factor.x != 0.0) { direct[k] = input_load(cell.index); }
  if (cell.isLive && factor.y != 0.0) { mirrored[k] = input_load(cell.mirror); }
  cells[k] = cell;
  factors[k] = factor;
  #end
  #unroll k 4
  let cell = cells[k];
  if (cell.isLive) {
    // Both products are rounded, so that a cell and its mirror get the same bits.
    var value = rounded(factors[k].x * direct[k]) + rounded(factors[k].y * conj(mirrored[k]));
    if (cell.row == cell.column) { value += fromReal(params.diagonalShift); }
    if (params.info != ABSENT && info[cell.matrix] != 0u) { value = nanScalar(); }
    out[cell.index] = value;
  }
  #end
}
