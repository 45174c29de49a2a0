// A single workgroup turns its totals into the reduced loss, the total weight and the record of a fault. The
// including shader also includes fault-record.wgsl.
#include totals
#include divisor
#write? reducedLoss f32
#write? totalWeight f32
#record? faults u32
#param hostWeight f32
#param dividesByWeight bool
#param emptyMean f32
#param faultWord u32

fn finish() {
  let totals = combineGroup(true);
  if (local != 0u) { return; }

  let weight = params.hostWeight + bitcast<f32>(totals.x);
  let by = select(divisor(), weight, params.dividesByWeight != 0u);
  var reduced = select(divide(bitcast<f32>(totals.y), by), params.emptyMean, isZero(by));
  if (totals.z != NONE) {
    reduced = nan();
    if (params.faults != ABSENT) { recordFault(totals.z); }
  }
  reducedLoss[0] = reduced;
  totalWeight[0] = weight;
}
