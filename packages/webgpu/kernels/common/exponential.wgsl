// WGSL leaves `exp` of NaN open, and its overflow too, and has no expm1.

// For x up to 88.
fn expOrNan(x: vec4f) -> vec4f {
#if EXP_KEEPS_NAN
  return exp(x);
#else
  return select(exp(x), x, isNan4(x));
#endif
}

fn exponential(x: vec4f) -> vec4f {
  const LAST_FINITE_BITS = 0x42b17217;
  let overflows = bitcast<vec4i>(x) > vec4(LAST_FINITE_BITS);
  return select(select(exp(x), vec4(infinity()), overflows), x, isNan4(x));
}

const SERIES_RADIUS = 0.5;

// exp(x) - 1 - x, for |x| up to SERIES_RADIUS.
fn expBeyondLinear(x: vec4f) -> vec4f {
  var p = x * (1.0 / 40320.0) + 1.0 / 5040.0;
  p = p * x + 1.0 / 720.0;
  p = p * x + 1.0 / 120.0;
  p = p * x + 1.0 / 24.0;
  p = p * x + 1.0 / 6.0;
  return (p * x + 0.5) * (x * x);
}
