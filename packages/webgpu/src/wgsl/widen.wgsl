// The two 16-bit floats of a word of `$`.
fn $_widen(word: u32) -> vec2f {
#if $_DTYPE == float16
  return unpack2x16float(word);
#else
  return bitcast<vec2f>(vec2(word << 16u, word & 0xffff0000u));
#endif
}
