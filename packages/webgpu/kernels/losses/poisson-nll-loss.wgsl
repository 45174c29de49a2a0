#include elementwise-loss
#include exponential
#include log-gamma
#switch FULL bool

const GREATEST_TARGET_BITS = INFINITY_BITS;

fn termOf(x: vec4f, t: vec4f, quad: u32) -> Term {
  let rate = exponential(x);
  let slope = rate - t;
#if FULL
  // Near its own rate a large count's three parts nearly cancel, so they are taken from x - ln t.
  let logT = log(t);
  let d = x - logT;
  let excess = select(slope - t * d, t * expBeyondLinear(d), magnitudeBits4(d) < vec4(bitcast<u32>(f32(SERIES_RADIUS))));
  let cost = select(excess + logFactorialRemainder(t, logT), rate, t < vec4(0x1p-126f));
#else
  let cost = rate - unlessZero(t, x);
#endif
  return Term(select(cost, slope, bitcast<vec4u>(rate) == vec4(INFINITY_BITS)), slope);
}
