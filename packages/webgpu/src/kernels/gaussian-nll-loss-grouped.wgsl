#include strided-sum
#include gaussian
#include partials
#include scale
#include operand variance
#include tensor-in input
#include tensor-in targets
#include tensor-out grad
#include tensor-out sums
#if UNREDUCED
#write loss f32
#endif

var<private> by: f32;

fn termsAt(output: u32, at: vec4u, targetAt: vec4u, varianceAt: vec4u, keep: vec4<bool>) -> vec4f {
  let given = vec4(variance_or(output, 1.0));
  let terms = gaussian(input_gather(at) - targets_gather(targetAt), given);
#if UNREDUCED
  var scale = vec4f();
  #unroll k 4
  scale[k] = scaleAt(at[k], by);
  if (keep[k] && params.loss != ABSENT) { loss[at[k]] = terms.cost[k]; }
  #end
#else
  let scale = vec4(scaleAt(0u, by));
  lossSum = plus(lossSum, sum4(only(keep, terms.cost)));
#endif
  grad_scatter(at, gradient(scale * terms.slope, given, isZero(by)), keep);
  return gradient(scale * terms.varianceSlope, given, isZero(by));
}

// The variance is checked here, as it may serve no cell at all.
fn deliver(item: u32, output: u32, total: f32, isLeader: bool) {
  let isFaulty = isNegative(vec4(variance_or(output, 1.0))).x;
  if (isFaulty) { firstFault = min(firstFault, output); }
  let keep = vec4(isLeader && params.sums != ABSENT, false, false, false);
  sums_scatter(vec4(item), vec4(select(total, nan(), isFaulty)), keep);
}

fn run(group: u32) {
  by = divisor();
  sumSegments(group);
  publish(group, false);
}
