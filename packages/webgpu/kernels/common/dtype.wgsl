// The dtype of `$`.
#switch $_DTYPE dtype
#flag $_IS_HALF $_DTYPE == float16 || $_DTYPE == bfloat16
#flag $_IS_INTEGER $_DTYPE == uint8 || $_DTYPE == int32 || $_DTYPE == int64

// The two 16-bit floats of a word.
fn $_widen(word: u32) -> vec2f {
#if $_DTYPE == float16
  return unpack2x16float(word);
#else
  return bitcast<vec2f>(vec2(word << 16u, word & 0xffff0000u));
#endif
}
