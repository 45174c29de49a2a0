// A loss of an input and a target, element by element. This does the weights, the reduction, the gradient's scale and
// the check of the targets. The including shader defines `termOf(x, t, quad)`, and GREATEST_TARGET_BITS.
#include elementwise-operands
#include tensor-in targets
#include broadcast weight

struct Term { cost: vec4f, slope: vec4f }

// Deals with targets that are out of range or NaN, and with a divisor of 0.
fn mended(term: Term, t: vec4f, weights: vec4f, quad: u32) -> Term {
  let isCounted = !isZero4(weights) & isInside(quad);
  let isNanTarget = isCounted & isNan4(t);
  let isFaulty = isCounted & !isNanTarget & !isZero4(t) & (bitcast<vec4u>(t) > vec4(GREATEST_TARGET_BITS));
  firstFault = min(firstFault, least4(select(vec4(NONE), 4u * quad + QUAD, isFaulty)));
  let nans = vec4(nan());
  let slope = only(vec4(!isEmptyMean), select(term.slope, nans, isNanTarget));
  return Term(select(term.cost, nans, isFaulty | isNanTarget), select(slope, nans, isFaulty));
}

fn run(group: u32) {
  prepareScale();
  let stride = params.groups * THREADS;
  let first = group * THREADS + local;
  let steps = (quadCount() + stride - 1u - first) / stride;
  #loop step steps
  let quad = first + step * stride;
  let t = targets_quad(quad, params.size);
  let weights = weight_factors(quad);
  let plain = termOf(input_quad(quad, params.size), t, quad);
  var term = Term(unlessZero(weights, plain.cost), only(!isZero4(weights), weights * scaleOf(quad) * plain.slope));
  // As bits, a negative number or NaN is above every bound.
  if ((greatest4(bitcast<vec4u>(t)) > GREATEST_TARGET_BITS) | isEmptyMean) { term = mended(term, t, weights, quad); }
  emitLoss(quad, term.cost);
  if (params.grad != ABSENT) { grad_setQuad(quad, term.slope, params.size); }
  #end
  publish(group, false);
}
