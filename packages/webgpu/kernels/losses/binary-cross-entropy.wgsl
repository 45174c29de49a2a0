// One exponential an element. p and 1 - p are formed apart, and the two halves are not merged, so the tails stay accurate.
#include elementwise-loss
#include exponential
#include logarithm
#include broadcast posWeight

const GREATEST_TARGET_BITS = bitcast<u32>(1.0f);

fn termOf(x: vec4f, t: vec4f, quad: u32) -> Term {
  let positive = unlessZero(t, posWeight_factors(quad));
  let negative = 1.0 - t;
  let tail = expOrNan(-abs(x));
  let larger = 1.0 / (1.0 + tail);
  let isLow = x < vec4f();
  let p = select(larger, tail * larger, isLow);
  let q = select(tail * larger, larger, isLow);
  let base = log1p(tail);
  let cost = unlessZero(positive, base + max(-x, vec4f())) + unlessZero(negative, base + max(x, vec4f()));
  return Term(cost, unlessZero(negative, p) - unlessZero(positive, q));
}
