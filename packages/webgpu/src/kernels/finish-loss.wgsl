// One workgroup combines the partial sums of up to two earlier dispatches.
#include partials
#include divisor
#include operand suspects
#read first vec4u
#read second vec4u
#write loss f32
#write totalWeight f32
#record faults u32
#param firstCount u32
#param secondCount u32
#param hostWeight f32
#param dividesByWeight u32
#param emptyMean f32
#param faultWord u32

// Without a branch, so that the loads of one round overlap.
fn merged(a: vec4u, b: vec4u, counts: bool) -> vec4u {
  let sums = bitcast<vec2u>(bitcast<vec2f>(a.xy) + bitcast<vec2f>(b.xy));
  return select(a, vec4(sums, min(a.z, b.z), 0u), counts);
}

// As fault-format.ts reads it.
fn recordFault(index: u32) {
#if suspects_DTYPE == uint8 || suspects_DTYPE == int32 || suspects_DTYPE == int64
  let record = vec4(~index, 0u, suspects_integer(index));
#else
  let record = vec4(~index, 1u, bitcast<u32>(suspects_at(index)), 0u);
#endif
  #unroll k 4
  faults[params.faultWord + k] = record[k];
  #end
}

fn run(group: u32) {
  for (var start = local; start < max(params.firstCount, params.secondCount); start += 4u * THREADS) {
    var partial = vec4(0u, 0u, NONE, 0u);
    #unroll k 4
    let i = start + k * THREADS;
    partial = merged(partial, first[min(i, arrayLength(&first) - 1u)], i < params.firstCount);
    partial = merged(partial, second[min(i, arrayLength(&second) - 1u)], i < params.secondCount);
    #end
    weightSum = plus(weightSum, bitcast<f32>(partial.x));
    lossSum = plus(lossSum, bitcast<f32>(partial.y));
    firstFault = min(firstFault, partial.z);
  }
  let totals = combineGroup(true);
  if (local != 0u) { return; }

  let weight = params.hostWeight + bitcast<f32>(totals.x);
  let by = select(divisor(), weight, params.dividesByWeight != 0u);
  var reduced = select(bitcast<f32>(totals.y) / by, params.emptyMean, isZero(by));
  if (totals.z != NONE) {
    reduced = nan();
    if (params.faults != ABSENT) { recordFault(totals.z); }
  }
  loss[0] = reduced;
  totalWeight[0] = weight;
}
