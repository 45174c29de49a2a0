#include flat-loss
#include gaussian
#include tensor-in targets

#if AXES
#include axes
#endif
#if VARIANCE == single
#include operand variance
#param hostVariance f32
#else
#include tensor-in variance
#endif
#if gradVariance_ELEMENT
#include tensor-out gradVariance
#endif

fn run(group: u32) {
  prepareScale();
#if VARIANCE == single
  let given = vec4(variance_or(0u, params.hostVariance));
  let varianceAt = vec4u();
#endif
  for (var quad = group * THREADS + local; quad < quadCount(); quad += params.groups * THREADS) {
#if AXES
    let at = locate4(min(4u * quad + QUAD, vec4(params.size - 1u)), 0u, AXES);
#endif
#if DENSE_TARGET
    let wanted = targets_quad(quad, params.size);
#else
    let wanted = targets_gather(at[1]);
#endif
#if VARIANCE == dense
    let given = variance_quad(quad, params.size);
    let varianceAt = 4u * quad + QUAD;
#elif VARIANCE == strided
    let given = variance_gather(at[2]);
    let varianceAt = at[2];
#endif
    let terms = gaussian(input_quad(quad, params.size) - wanted, given);
    let faulty = select(vec4(NONE), varianceAt, isNegative(given) & isInside(quad));
    firstFault = min(min(firstFault, min(faulty.x, faulty.y)), min(faulty.z, faulty.w));
    emitLoss(quad, terms.cost);
    if (params.grad == ABSENT) { continue; }

    let scale = scaleOf(quad);
    let varianceSlope = gradient(scale * terms.varianceSlope, given, isEmptyMean);
    grad_setQuad(quad, gradient(scale * terms.slope, given, isEmptyMean), params.size);
#if gradVariance_ELEMENT
    gradVariance_setQuad(quad, varianceSlope, params.size);
#elif VARIANCE == single
    weightSum = plus(weightSum, sumInside(quad, varianceSlope));
#endif
  }
#if VARIANCE == single
  publish(group, true);
#else
  publish(group, false);
#endif
}
