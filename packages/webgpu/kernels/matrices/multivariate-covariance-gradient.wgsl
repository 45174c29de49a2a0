#include square-tiles
#include scale
#read? outer f32
#read solved f32
#update out f32
// How many vectors have the scale that `scaleAt` gives for their covariance.
#param repeats f32

fn run(group: u32) {
  let by = divisor();
  #unroll k 4
  let cell = cellOf(group, k);
  if (cell.isLive) {
    // The inverse of a failed covariance is NaN, which stays whatever the divisor.
    var value = select(0.0, nan(), isNan(out[cell.index]));
    if (!isZero(by)) {
      var scale = 0.0;
      var product = 0.0;
      if (params.repeats > 0.0) {
        scale = scaleAt(cell.matrix, by);
        // A cell and its mirror do the same sums, in the same order.
        if (params.outer != ABSENT) {
          product = outer[max(cell.index, cell.mirror)];
        } else {
          let start = cell.matrix * params.n;
          product = scale * solved[start + max(cell.row, cell.column)] * solved[start + min(cell.row, cell.column)];
        }
      }
      value = 0.5 * (scale * params.repeats * out[cell.index] - product);
    }
    out[cell.index] = value;
  }
  #end
}
