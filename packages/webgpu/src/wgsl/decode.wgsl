// Elements of any dtype, out of 32-bit words.

fn widenPair(word: u32, dtype: u32) -> vec2f {
  if (dtype == FLOAT16) { return unpack2x16float(word); }
  return bitcast<vec2f>(vec2(word << 16u, word & 0xffff0000u));
}

// As the low and high words of an int64.
fn signExtend(word: u32) -> vec2u { return vec2(word, u32(i32(word) >> 31u)); }

fn negate(value: vec2u) -> vec2u { return vec2(0u - value.x, ~value.y + u32(value.x == 0u)); }

fn integerToFloat(value: vec2u) -> f32 {
  let isNegative = i32(value.y) < 0;
  let size = select(value, negate(value), isNegative);
  return select(1.0, -1.0, isNegative) * (f32(size.y) * 0x1p32f + f32(size.x));
}
