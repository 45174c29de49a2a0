// One workgroup combines the partial sums of up to two earlier dispatches.
#switch THREADS u32
#include operand suspects
#include fault-record suspects
#include finish
#read? first vec4u
#read? second vec4u
#param firstCount u32
#param secondCount u32

// Without a branch, so that the loads of one round overlap.
fn merged(a: vec4u, b: vec4u, counts: bool) -> vec4u {
  let sums = bitcast<vec2u>(bitcast<vec2f>(a.xy) + bitcast<vec2f>(b.xy));
  return select(a, vec4(sums, min(a.z, b.z), 0u), counts);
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
  finish();
}
