// A large result, of floats. With $_AS_QUADS, a quad is one store, and single elements cannot be written.
#include dtype $
#switch $_AS_QUADS bool

#if $_IS_HALF
#include narrow

fn $_narrow(x: vec4f) -> vec2u {
#if $_DTYPE == float16
  return toFloat16(x);
#else
  return toBfloat16(x);
#endif
}
#endif

#if $_AS_QUADS && !$_IS_HALF
#write? $ vec4u
fn $_setQuad(quad: u32, x: vec4f, size: u32) { $[quad] = bitcast<vec4u>(x); }
#elif $_AS_QUADS
#write? $ vec2u
fn $_setQuad(quad: u32, x: vec4f, size: u32) { $[quad] = $_narrow(x); }
#elif $_IS_HALF
#write? $ atomic<u32>

// Stores the chosen halves of a word. The other half may be another invocation's, so its bits are not touched.
fn $_setWord(word: u32, bits: u32, low: bool, high: bool) {
  if (low && high) {
    atomicStore(&$[word], bits);
  } else if (low || high) {
    let mask = select(0xffff0000u, 0xffffu, low);
    atomicAnd(&$[word], ~mask);
    atomicOr(&$[word], bits & mask);
  }
}

// The whole workgroup calls it together.
fn $_scatter(at: vec4u, x: vec4f, keep: vec4<bool>) {
  let halves = ($_narrow(x).xxyy >> vec4(0u, 16u, 0u, 16u)) & vec4(0xffffu);
  #unroll k 4
  let isLow = at[k] % 2u == 0u;
  var bits = halves[k] * 0x10001u;
  var isPaired = false;
#if SUBGROUP
  // Where neighbours hold the two halves of a word, the first stores it whole.
  let mine = select(NONE, at[k], keep[k]);
  let before = select(subgroupShuffleUp(mine, 1u), NONE, local % SUBGROUP == 0u);
  let after = select(subgroupShuffleDown(mine, 1u), NONE, local % SUBGROUP == SUBGROUP - 1u);
  let nextHalf = subgroupShuffleDown(halves[k], 1u);
  isPaired = select(before, after, isLow) == (at[k] ^ 1u);
  if (isPaired) { bits = halves[k] | (nextHalf << 16u); }
#endif
  if (keep[k]) { $_setWord(at[k] / 2u, bits, isLow, isLow == isPaired); }
  #end
}

fn $_setQuad(quad: u32, x: vec4f, size: u32) {
  let words = $_narrow(x);
  let keep = 4u * quad + QUAD < vec4(size);
  $_setWord(2u * quad, words.x, keep.x, keep.y);
  $_setWord(2u * quad + 1u, words.y, keep.z, keep.w);
}
#else
#write? $ u32

fn $_scatter(at: vec4u, x: vec4f, keep: vec4<bool>) {
  #unroll k 4
  if (keep[k]) { $[at[k]] = bitcast<u32>(x[k]); }
  #end
}

fn $_setQuad(quad: u32, x: vec4f, size: u32) {
  let at = 4u * quad + QUAD;
  $_scatter(at, x, at < vec4(size));
}
#endif
