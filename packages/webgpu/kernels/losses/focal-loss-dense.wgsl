// Focal loss with a target for each cell.
#include focal
#include tensor-in targets

fn evaluate(quad: u32, x: vec4f, t: vec4f) -> Focal {
  let u = 1.0 - t;
  let size = abs(x);
  let isLow = x < vec4f();
  let tail = exp(-size);
  let larger = 1.0 / (1.0 + tail);
  let p = select(larger, tail * larger, isLow);
  let q = select(tail * larger, larger, isLow);
  let positive = t * params.targetFactor + params.uniformShare;
  let negative = u * params.targetFactor + params.uniformShare;
  let base = log1p(tail);
  let entropy = base + unlessZero(select(negative, positive, isLow), size);
  let finiteEntropy = min(entropy, vec4(HUGE));
  let miss = t * q + u * p;
  let balance = t * params.positiveWeight + u * params.negativeWeight;
  let entropySlope = negative * p - positive * q;
#if FOCUS == squared
  let cost = unlessZero(balance * miss * miss, entropy);
  let slope = balance * miss * (miss * entropySlope + 2.0 * (u - t) * (p * q * finiteEntropy));
#elif FOCUS == steep
  let focus = steepFocus(size, select(u, t, isLow), select(t, u, isLow));
  let cost = unlessZero(balance * focus.weight, entropy);
  let slope = balance * focus.weight * (entropySlope + (u - t) * focus.logSlope * finiteEntropy);
#else
  // Where the target is 0 or 1 and the logit agrees, the miss can underflow while its power does not.
  let agrees = isZero4(select(u, t, isLow));
  let weighted = balance * focusOf(select(-logarithm(miss), size + base, agrees));
  let cost = unlessZero(weighted, entropy);
  let slope = weighted * (entropySlope + params.gamma * (u - t) * (select(p * q / miss, larger, agrees) * finiteEntropy));
#endif
  let isSpecial = isNan4(x) | isNan4(t) | isZero4(balance);
  let special = only(!isZero4(balance), vec4(nan()));
  let scaled = only(vec4(!isEmptyMean), select(slope * scaleOf(quad), special, isSpecial));
  return Focal(select(cost, special, isSpecial), scaled);
}

fn run(group: u32) {
  prepareScale();
  for (var quad = group * THREADS + local; quad < quadCount(); quad += params.groups * THREADS) {
    emit(quad, evaluate(quad, input_quad(quad, params.size), targets_quad(quad, params.size)));
  }
  publish(group, false);
}
