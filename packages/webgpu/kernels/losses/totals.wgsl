// Each invocation keeps two sums and its first faulty index.
#include sum
#include team-reduction f32

var<private> lossSum: Sum;
var<private> weightSum: Sum;
var<private> firstFault: u32 = NONE;
var<workgroup> faultComplement: atomic<u32>;

fn groupSum(value: f32) -> f32 { return f32_teamReduce(value, THREADS, 1u, BY_SUM); }

// Gives invocation 0 the weight, the loss and the index.
fn combineGroup(hasWeight: bool) -> vec4u {
  if (firstFault != NONE) { atomicMax(&faultComplement, ~firstFault); }
  let lossTotal = groupSum(lossSum.total);
  var weightTotal = 0.0;
  if (hasWeight) { weightTotal = groupSum(weightSum.total); }
  return vec4(bitcast<u32>(weightTotal), bitcast<u32>(lossTotal), ~atomicLoad(&faultComplement), 0u);
}
