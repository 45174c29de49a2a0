// A large operand. A quad is four elements from a multiple of 4. With $_AS_QUADS, a quad of floats is one load, and
// single elements cannot be read.
#include dtype $
#switch $_AS_QUADS bool
#flag $_IS_VECTORS $_AS_QUADS && !$_IS_INTEGER

#if $_IS_VECTORS && $_IS_HALF
#read $ vec2u
fn $_quad(quad: u32, size: u32) -> vec4f {
  let words = $_load(quad);
  return vec4($_widen(words.x), $_widen(words.y));
}
#elif $_IS_VECTORS
#read $ vec4u
fn $_quad(quad: u32, size: u32) -> vec4f { return bitcast<vec4f>($_load(quad)); }
#else
#read $ u32
#include elements $

fn $_gather(at: vec4u) -> vec4f {
  return vec4($_at(at.x), $_at(at.y), $_at(at.z), $_at(at.w));
}

fn $_quad(quad: u32, size: u32) -> vec4f {
#if $_DTYPE == uint8
  return vec4f((vec4($_load(quad)) >> (8u * QUAD)) & vec4(0xffu));
#else
  return $_gather(min(4u * quad + QUAD, vec4(size - 1u)));
#endif
}
#endif
