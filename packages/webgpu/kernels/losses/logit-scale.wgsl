// The logits become softcap · tanh(x / softcap) / temperature.
#include exponential
// Both are 0 for no cap.
#param softcap f32
#param perSoftcap f32
// 1 / temperature.
#param rate f32

// tanh a = -m / (2 + m) with m = exp(-2a) - 1, which does not cancel near 0. -Infinity stays a mask.
fn capped(x: vec4f) -> vec4f {
  if (params.softcap == 0.0) { return x; }
  let a = -2.0 * min(abs(x), vec4(20.0 * params.softcap)) * params.perSoftcap;
  let m = select(exp(a) - 1.0, a + expBeyondLinear(a), a > vec4(-SERIES_RADIUS));
  let size = params.softcap * min(-m / (2.0 + m), vec4(1.0));
  return select(select(size, -size, bitcast<vec4i>(x) < vec4i()), x, isNan4(x) | (bitcast<vec4u>(x) == vec4(0xff800000u)));
}

// Differences of logits are scaled, so that a shared offset costs no accuracy.
fn scaled(differences: vec4f) -> vec4f { return opaque4(differences) * params.rate; }

// Turns the gradient by capped logits into that by the logits as given.
fn uncapped(gradient: vec4f, logits: vec4f) -> vec4f {
  if (params.softcap == 0.0) { return gradient; }
  let size = select(vec4(params.softcap), abs(logits), magnitudeBits4(logits) < vec4(INFINITY_BITS));
  return gradient * (opaque4((params.softcap - size) * params.perSoftcap) * ((params.softcap + size) * params.perSoftcap));
}
