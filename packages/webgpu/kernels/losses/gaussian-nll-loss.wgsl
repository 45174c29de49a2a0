// In the input's order. The variance's gradient, if any, is one an element or a single sum.
#include elementwise-operands
#include gaussian
#include tensor-in targets
#switch DENSE_TARGET bool
// Exactly one of these is given: one variance for all, which may be `hostVariance`, or a tensor of them.
#include? operand sharedVariance
#include? tensor-in variance
#param hostVariance f32
#switch DENSE_VARIANCE bool
#include? tensor-out gradVariance
// Given when the target or the variance is strided.
#include? axes
#switch AXIS_COUNT u32

fn run(group: u32) {
  prepareScale();
#if HAS_SHARED_VARIANCE
  let given = vec4(sharedVariance_or(0u, params.hostVariance));
  let varianceAt = vec4u();
#endif
  for (var quad = group * THREADS + local; quad < quadCount(); quad += params.groups * THREADS) {
#if HAS_AXES
    let at = locate4(min(4u * quad + QUAD, vec4(params.size - 1u)), 0u, AXIS_COUNT);
#endif
#if DENSE_TARGET
    let wanted = targets_quad(quad, params.size);
#else
    let wanted = targets_gather(at[1]);
#endif
#if HAS_VARIANCE && DENSE_VARIANCE
    let given = variance_quad(quad, params.size);
    let varianceAt = select(vec4(NONE), 4u * quad + QUAD, isInside(quad));
#elif HAS_VARIANCE
    let given = variance_gather(at[2]);
    let varianceAt = at[2];
#endif
    let terms = gaussian(input_quad(quad, params.size), wanted, given, varianceAt, scaleOf(quad), isEmptyMean);
    emitLoss(quad, terms.cost);
    if (params.grad == ABSENT) { continue; }

    grad_setQuad(quad, terms.slope, params.size);
#if HAS_GRAD_VARIANCE
    gradVariance_setQuad(quad, terms.varianceSlope, params.size);
#elif HAS_SHARED_VARIANCE
    weightSum = plus(weightSum, sumInside(quad, terms.varianceSlope));
#endif
  }
  publish(group, HAS_SHARED_VARIANCE);
}
