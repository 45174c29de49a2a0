// A lone workgroup turns its totals into the reduced loss, the total weight and the record of a fault in `$`.
#include totals
#include divisor
#write reducedLoss f32
#write totalWeight f32
#record faults u32
#param hostWeight f32
#param dividesByWeight u32
#param emptyMean f32
#param faultWord u32

// As fault-format.ts reads it.
fn recordFault(index: u32) {
#if $_DTYPE == uint8 || $_DTYPE == int32 || $_DTYPE == int64
  let record = vec4(~index, 0u, $_integer(index));
#else
  let record = vec4(~index, 1u, bitcast<u32>($_at(index)), 0u);
#endif
  #unroll k 4
  faults[params.faultWord + k] = record[k];
  #end
}

fn finish() {
  let totals = combineGroup(true);
  if (local != 0u) { return; }

  let weight = params.hostWeight + bitcast<f32>(totals.x);
  let by = select(divisor(), weight, params.dividesByWeight != 0u);
  var reduced = select(bitcast<f32>(totals.y) / by, params.emptyMean, isZero(by));
  if (totals.z != NONE) {
    reduced = nan();
    if (params.faults != ABSENT) { recordFault(totals.z); }
  }
  reducedLoss[0] = reduced;
  totalWeight[0] = weight;
}
