// Single elements of `$`, which is bound as words.
#include decode

fn $_integer(i: u32, dtype: u32) -> vec2u {
  if (dtype == INT64) { return vec2($_load(2u * i), $_load(2u * i + 1u)); }
  if (dtype == INT32) { return signExtend($_load(i)); }
  return vec2(($_load(i / 4u) >> (8u * (i % 4u))) & 0xffu, 0u);
}

fn $_real(i: u32, dtype: u32) -> f32 {
  if (dtype == FLOAT32) { return bitcast<f32>($_load(i)); }
  if (dtype == FLOAT16 || dtype == BFLOAT16) {
    return widenPair($_load(i / 2u) >> (16u * (i % 2u)), dtype).x;
  }
  return integerToFloat($_integer(i, dtype));
}
