// WGSL bounds only the absolute error of `log` near 1, and has no log1p.

// ln(1 + x) / x for x from 0 to 1, within 4e-8 before rounding: a least-squares fit at Chebyshev points.
fn log1pOverX(x: vec4f) -> vec4f {
  var p = 0.00521883001 * x - 0.0294774548;
  p = p * x + 0.0782410126;
  p = p * x - 0.136716493;
  p = p * x + 0.191149112;
  p = p * x - 0.248472968;
  p = p * x + 0.333201123;
  p = p * x - 0.499995962;
  return p * x + 1.0;
}

// For x from 0 to 1.
fn log1p(x: vec4f) -> vec4f { return log1pOverX(x) * x; }

// `log` of an x that is not negative, with the right answer for 0, infinity and NaN.
fn logarithm(x: vec4f) -> vec4f {
  let bits = magnitudeBits4(x);
  let unusual = select(x, vec4(fromBits(0xff800000u)), bits < vec4(INFINITY_BITS));
  return select(unusual, log(x), bits - 0x800000u < vec4(0x7f000000u));
}
