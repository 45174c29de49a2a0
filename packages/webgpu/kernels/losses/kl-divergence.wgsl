// A position costs Σ q · (exp(r) - 1 - r), with r = ln p - ln q.
#include row-reduction
#include row-out grad
#include scale
#include partials
#include tokens
#read? tokens i32
// An unreduced loss, which has no divisor.
#if !HAS_DIVISOR
#write? loss f32
#endif

fn run(group: u32) {
  let by = divisor();
  for (var first = group * TEAMS; first < params.positions; first += params.groups * TEAMS) {
    let row = rowAt(first);
    var token = 0;
    if (params.tokens != ABSENT) { token = tokens_load(row.position); }
    let skipped = select(0.0, nan(), token == FAULTY_TOKEN);
    let ofTeacher = softmaxOfEither(row, true);
    var given = logits;
    let softmax = softmaxOf(row);
    let logRatio = opaque(softmax.logTotal - ofTeacher.logTotal);
    let scale = scaled(vec4(scaleAt(row.position, by)));
    var cost = Sum();
    // Backwards, from the chunk in registers to those most likely to have left the cache.
    #loop done CHUNKS
    let chunk = chunkCount() - 1u - done;
    if (done > 0u) {
      loadEither(row, chunk, true);
      given = logits;
      loadLogits(row, chunk);
    }
    var terms = vec4f();
    #unroll k HELD
    let p = expOrNan(logProbabilities(logits[k], softmax));
    let q = expOrNan(logProbabilities(given[k], ofTeacher));
    let r = scaled(opaque4(logits[k] - softmax.largest) - opaque4(given[k] - ofTeacher.largest)) - logRatio;
    let linear = unlessZero(q, r);
    let curved = q * expBeyondLinear(r);
    let isClose = magnitudeBits4(r) < vec4(bitcast<u32>(f32(SERIES_RADIUS)));
    terms += only(isClass(row, chunk * HELD + k), select(opaque4(p - q) - linear, curved, isClose));
    let slope = scale * select(p - q, linear + curved, isClose);
    if (params.grad != ABSENT) { grad_setSlot(row, chunk * HELD + k, select(slope, vec4(skipped), (token < 0) | isZero(by))); }
    #end
    cost = plus(cost, sum4(terms));
    #end
    if (params.grad != ABSENT) { grad_finishRows(first); }
    let total = select(teamSum(cost.total), skipped, token < 0);
    if (row.isLive && myLane() == 0u) {
#if HAS_DIVISOR
      lossSum = plus(lossSum, total);
#else
      if (params.loss != ABSENT) { loss[row.position] = total; }
#endif
    }
  }
  publish(group, false);
}
