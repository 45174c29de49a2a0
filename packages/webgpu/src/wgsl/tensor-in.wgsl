// A large operand, of the constant dtype $_DTYPE. A quad is four elements from a multiple of 4.
#read $
#include widen $

#if $_ELEMENT == vec4u
fn $_quad(quad: u32, size: u32) -> vec4f { return bitcast<vec4f>($_load(quad)); }
#elif $_ELEMENT == vec2u
fn $_quad(quad: u32, size: u32) -> vec4f {
  let words = $_load(quad);
  return vec4($_widen(words.x), $_widen(words.y));
}
#else
#include elements $

fn $_gather(at: vec4u) -> vec4f {
  return vec4($_at(at.x), $_at(at.y), $_at(at.z), $_at(at.w));
}

fn $_quad(quad: u32, size: u32) -> vec4f { return $_gather(min(4u * quad + QUAD, vec4(size - 1u))); }
#endif
