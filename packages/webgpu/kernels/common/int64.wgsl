// Integers as the low and high words of an int64.

fn signExtend(word: u32) -> vec2u { return vec2(word, u32(i32(word) >> 31u)); }

fn negate(value: vec2u) -> vec2u { return vec2(0u - value.x, ~value.y + u32(value.x == 0u)); }

fn integerToFloat(value: vec2u) -> f32 {
  let isNegative = i32(value.y) < 0;
  let size = select(value, negate(value), isNegative);
  return select(1.0, -1.0, isNegative) * (f32(size.y) * 0x1p32f + f32(size.x));
}
