// Numbers as fraction · 2^exponent, for products whose factors leave float32's range although they do not.
// They are taken apart as bits, since a GPU may treat a subnormal as 0. A 0, infinity or NaN is its own fraction.
struct Wide { fraction: f32, exponent: i32 }

const SIGN_BIT = 0x80000000u;
const FRACTION_BITS = 0x7fffffu;

fn toWide(x: f32) -> Wide {
  let size = magnitudeBits(x);
  if (size == 0u || size >= INFINITY_BITS) { return Wide(x, 0); }
  let isSubnormal = size <= FRACTION_BITS;
  let normal = select(size, bitcast<u32>(f32(size)), isSubnormal);
  let fraction = (bitcast<u32>(x) & SIGN_BIT) | bitcast<u32>(1.0f) | (normal & FRACTION_BITS);
  return Wide(bitcast<f32>(fraction), i32(normal >> 23u) - select(127, 127 + 149, isSubnormal));
}

// What would be subnormal is 0.
fn fromWide(x: Wide) -> f32 {
  if (isZero(x.fraction) || !isFinite(x.fraction)) { return x.fraction; }
  let bits = bitcast<u32>(x.fraction);
  let biased = clamp(i32(magnitudeBits(x.fraction) >> 23u) + x.exponent, 0, 255);
  let fraction = select(bits & FRACTION_BITS, 0u, biased == 0 || biased == 255);
  return bitcast<f32>((bits & SIGN_BIT) | (u32(biased) << 23u) | fraction);
}

fn wideProduct(a: Wide, b: Wide) -> Wide { return Wide(a.fraction * b.fraction, a.exponent + b.exponent); }
fn wideHalf(x: Wide) -> Wide { return Wide(x.fraction, x.exponent - 1); }

fn wideReciprocal(x: Wide) -> Wide {
  if (isZero(x.fraction)) { return Wide(infinity(), 0); }
  if (magnitudeBits(x.fraction) == INFINITY_BITS) { return Wide(); }
  return Wide(1.0 / x.fraction, -x.exponent);
}

// It is never 0 or infinite.
fn wideExp(x: f32) -> Wide {
  if (isNan(x)) { return Wide(x, 0); }
  let power = clamp(x, -1000.0, 1000.0) * 1.442695041;
  return Wide(exp2(fract(power)), i32(floor(power)));
}

fn wideLog(x: Wide) -> f32 {
  if (isZero(x.fraction)) { return -infinity(); }
  return select(x.fraction, log(x.fraction) + f32(x.exponent) * 0.693147181, isFinite(x.fraction));
}
