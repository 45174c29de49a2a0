// The Gaussian loss of four elements, and its scaled derivatives.
#include wide-range
// The third operand is ln v.
#switch IS_LOG bool
#param eps f32
#param constant f32

struct Gaussian { cost: vec4f, slope: vec4f, varianceSlope: vec4f }

// Within these bounds on the variance and on the squared residual, nothing overflows on the way.
const LEAST_ORDINARY = 0x1p-60f;
const GREATEST_ORDINARY = 0x1p60f;
const GREATEST_ORDINARY_LOG = 40.0f;

fn isFaultyVariance(given: f32) -> bool { return !IS_LOG && bitcast<u32>(given) - 0x80000001u < INFINITY_BITS; }

// One element's cost, slope and variance's slope, for any operands at all.
fn anyGaussian(x: f32, t: f32, given: f32, scale: f32) -> vec3f {
  var difference = toWide(x - t);
  if (!isFinite(x - t)) { difference = wideProduct(toWide(opaque(0.5 * x) - opaque(0.5 * t)), Wide(1.0, 1)); }
#if IS_LOG
  let logVariance = given;
  let inverse = wideExp(-given);
  let halfSlopeOfLog = Wide(0.5, 0);
#else
  // As bits, subnormals keep their order, and NaN stays.
  let variance = toWide(bitcast<f32>(max(magnitudeBits(given), magnitudeBits(params.eps))));
  let logVariance = wideLog(variance);
  let inverse = wideReciprocal(variance);
  let halfSlopeOfLog = wideHalf(inverse);
#endif
  let slope = wideProduct(difference, inverse);
  let squared = wideProduct(difference, slope);
  var shortfall = toWide(1.0 - fromWide(squared));
  if (!isFinite(shortfall.fraction)) { shortfall = Wide(-squared.fraction, squared.exponent); }
  return vec3(
    0.5 * logVariance + fromWide(wideHalf(squared)) + params.constant,
    fromWide(wideProduct(toWide(scale), slope)),
    fromWide(wideProduct(toWide(scale), wideProduct(halfSlopeOfLog, shortfall))));
}

// A faulty variance is recorded at its index in `varianceAt`, unless that is NONE.
fn gaussian(x: vec4f, t: vec4f, given: vec4f, varianceAt: vec4u, scale: vec4f, isEmpty: bool) -> Gaussian {
#if IS_LOG
  let logVariance = given;
  let inverse = exp(-given);
  let halfSlopeOfLog = vec4(0.5);
  let isOrdinary = greatest4(magnitudeBits4(given)) < bitcast<u32>(GREATEST_ORDINARY_LOG);
#else
  let variance = max(given, vec4(params.eps));
  let logVariance = log(variance);
  let inverse = 1.0 / variance;
  let halfSlopeOfLog = 0.5 * inverse;
  // As bits, a negative number or NaN is above every bound.
  let isOrdinary = (greatest4(bitcast<vec4u>(given)) < bitcast<u32>(GREATEST_ORDINARY))
    & (least4(bitcast<vec4u>(variance)) > bitcast<u32>(LEAST_ORDINARY)) & (params.eps < GREATEST_ORDINARY);
#endif
  let slope = (x - t) * inverse;
  let squared = (x - t) * slope;
  var terms = Gaussian(0.5 * (logVariance + squared) + params.constant, scale * slope, scale * (halfSlopeOfLog * (1.0 - squared)));
  if (isOrdinary & (boundBits(squared) < bitcast<u32>(GREATEST_ORDINARY)) & !isEmpty) { return terms; }

  for (var k = 0u; k < 4u; k++) {
    var one = anyGaussian(x[k], t[k], given[k], scale[k]);
    if (isEmpty) { one = vec3f(); }
    if (isFaultyVariance(given[k])) {
      one = vec3(nan());
      firstFault = min(firstFault, varianceAt[k]);
    }
    terms = Gaussian(vec4(terms.cost.yzw, one.x), vec4(terms.slope.yzw, one.y), vec4(terms.varianceSlope.yzw, one.z));
  }
  return terms;
}
