// In the variance's order: a team visits the elements that one variance serves, and sums its gradient on the way.
#include segmented-sum
#include gaussian
#include partials
#include scale
#include operand variance
#include tensor-in input
#include tensor-in targets
#include tensor-out grad
#include tensor-out sums
#flag UNREDUCED !HAS_DIVISOR
#if UNREDUCED
#write? loss f32
#endif

var<private> by: f32;

fn termsAt(output: u32, at: vec4u, targetAt: vec4u, varianceAt: vec4u, keep: vec4<bool>) -> vec4f {
  var scale = vec4(scaleAt(0u, by));
#if UNREDUCED
  #unroll k 4
  scale[k] = scaleAt(at[k], by);
  #end
#endif
  let given = vec4(variance_or(output, 1.0));
  let terms = gaussian(input_gather(at), targets_gather(targetAt), given, vec4(NONE), scale, isZero(by));
#if UNREDUCED
  #unroll k 4
  if (keep[k] && params.loss != ABSENT) { loss[at[k]] = terms.cost[k]; }
  #end
#else
  lossSum = plus(lossSum, sum4(only(keep, terms.cost)));
#endif
  grad_scatter(at, terms.slope, keep);
  return terms.varianceSlope;
}

// The variance is checked here, as it may serve no element at all.
fn deliver(item: u32, output: u32, total: f32, isLeader: bool) {
  let isFaulty = isFaultyVariance(variance_or(output, 1.0));
  if (isFaulty) { firstFault = min(firstFault, output); }
  let keep = vec4(isLeader && params.sums != ABSENT, false, false, false);
  sums_scatter(vec4(item), vec4(select(total, nan(), isFaulty)), keep);
}

fn run(group: u32) {
  by = divisor();
  sumSegments(group);
  publish(group, false);
}
