#include row-reduction
#write out f32

// The reduction does not tell NaN from +Infinity, so a row that holds either is read again.
fn nanOrInfinity(row: Row) -> f32 {
  for (var which = 0u; which < params.classes; which++) {
    if (isNan(input_class(row, which))) { return nan(); }
  }
  return infinity();
}

fn run(group: u32) {
  for (var first = group * TEAMS; first < params.positions; first += params.groups * TEAMS) {
    let row = rowAt(first);
    let softmax = softmaxOf(row);
    if (row.isLive && myLane() == 0u) {
      var result = softmax.largest + softmax.logTotal;
      if (softmax.isAllMasked) {
        result = -infinity();
      } else if (isNan(softmax.total)) {
        result = nanOrInfinity(row);
      }
      out[row.position] = result;
    }
  }
}
