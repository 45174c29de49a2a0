// Each workgroup leaves two sums and its first faulty index, for finish-loss.wgsl to combine in a fixed order.
#include sum
#include team
#write partials vec4u

var<private> lossSum: Sum;
var<private> weightSum: Sum;
var<private> firstFault: u32 = NONE;
var<workgroup> faultComplement: atomic<u32>;

// Gives invocation 0 the weight, the loss and the index.
fn combineGroup(hasWeight: bool) -> vec4u {
  if (firstFault != NONE) { atomicMax(&faultComplement, ~firstFault); }
  let lossTotal = groupSum(lossSum.total);
  var weightTotal = 0.0;
  if (hasWeight) { weightTotal = groupSum(weightSum.total); }
  return vec4(bitcast<u32>(weightTotal), bitcast<u32>(lossTotal), ~atomicLoad(&faultComplement), 0u);
}

fn publish(group: u32, hasWeight: bool) {
  if (params.partials == ABSENT) { return; }
  let totals = combineGroup(hasWeight);
  if (local == 0u) { partials[group] = totals; }
}
