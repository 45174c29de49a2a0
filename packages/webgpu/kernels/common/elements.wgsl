// Single elements of `$`, which is bound as words. An integer comes as the low and high words of an int64.
#include int64
#include dtype $

fn $_integer(i: u32) -> vec2u {
#if $_DTYPE == int64
  return vec2($_load(2u * i), $_load(2u * i + 1u));
#elif $_DTYPE == int32
  return signExtend($_load(i));
#else
  return vec2(($_load(i / 4u) >> (8u * (i % 4u))) & 0xffu, 0u);
#endif
}

fn $_at(i: u32) -> f32 {
#if $_IS_HALF
  return $_widen($_load(i / 2u) >> (16u * (i % 2u))).x;
#elif $_IS_INTEGER
  return integerToFloat($_integer(i));
#else
  return bitcast<f32>($_load(i));
#endif
}
