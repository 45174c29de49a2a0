// The Gaussian loss of four elements, and its derivatives before scaling.
#include logarithm
#param eps f32
#param constant f32

struct Gaussian { cost: vec4f, slope: vec4f, varianceSlope: vec4f }

fn isNegative(x: vec4f) -> vec4<bool> { return bitcast<vec4u>(x) - 0x80000001u < vec4(INFINITY_BITS); }

fn gaussian(difference: vec4f, given: vec4f) -> Gaussian {
  let v = select(max(given, vec4(params.eps)), vec4(nan()), isNan4(given) | isNegative(given));
  let inverse = 1.0 / v;
  let slope = difference * inverse;
  let squared = difference * slope;
  return Gaussian(0.5 * (logarithm(v) + squared) + params.constant, slope, 0.5 * inverse * (1.0 - squared));
}

// A faulty variance gives NaN even where the mean is empty.
fn gradient(scaled: vec4f, given: vec4f, isEmpty: bool) -> vec4f {
  if (isEmpty) { return only(isNegative(given), vec4(nan())); }
  return scaled;
}
