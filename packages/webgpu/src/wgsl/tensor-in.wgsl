// A large operand, of the constant dtype $_DTYPE. A quad is four elements from a multiple of 4.
#read $
#include decode

#if $_ELEMENT == vec4u
fn $_quad(quad: u32, size: u32) -> vec4f { return bitcast<vec4f>($_load(quad)); }
#elif $_ELEMENT == vec2u
fn $_quad(quad: u32, size: u32) -> vec4f {
  let words = $_load(quad);
  return vec4(widenPair(words.x, $_DTYPE), widenPair(words.y, $_DTYPE));
}
#else
#include elements $

fn $_gather(at: vec4u) -> vec4f {
  return vec4($_real(at.x, $_DTYPE), $_real(at.y, $_DTYPE), $_real(at.z, $_DTYPE), $_real(at.w, $_DTYPE));
}

fn $_quad(quad: u32, size: u32) -> vec4f { return $_gather(min(4u * quad + QUAD, vec4(size - 1u))); }
#endif
