// Real and complex arithmetic under the same names. A Quad is four scalars, and a Block four rows of them.
// The shader declares COMPLEX. GPUs fuse these products and sums anyway, and software adapters emulate
// `fma` very slowly.
#if COMPLEX
alias Scalar = vec2f;
// The real parts, then the imaginary ones.
alias Quad = mat2x4f;

fn fromReal(x: f32) -> Scalar { return vec2(x, 0.0); }
fn realPart(x: Scalar) -> f32 { return x.x; }
fn nanScalar() -> Scalar { return vec2(nan()); }
// Keeps a product from being fused with a sum.
fn rounded(x: Scalar) -> Scalar { return vec2(opaque(x.x), opaque(x.y)); }
fn conj(x: Scalar) -> Scalar { return vec2(x.x, -x.y); }
fn sizeBits(x: Scalar) -> u32 { return max(magnitudeBits(x.x), magnitudeBits(x.y)); }
fn entry(q: Quad, k: u32) -> Scalar { return vec2(q[0][k], q[1][k]); }
fn conjQuad(q: Quad) -> Quad { return Quad(q[0], -q[1]); }
fn times(s: Scalar, q: Quad) -> Quad { return Quad(s.x * q[0] - s.y * q[1], s.x * q[1] + s.y * q[0]); }

fn quadOf(a: Scalar, b: Scalar, c: Scalar, d: Scalar) -> Quad {
  return Quad(vec4(a.x, b.x, c.x, d.x), vec4(a.y, b.y, c.y, d.y));
}

fn pick(no: Quad, yes: Quad, which: vec4<bool>) -> Quad {
  return Quad(select(no[0], yes[0], which), select(no[1], yes[1], which));
}

fn addTimes(sum: Quad, s: Scalar, q: Quad) -> Quad {
  return Quad(sum[0] + s.x * q[0] - s.y * q[1], sum[1] + s.x * q[1] + s.y * q[0]);
}

fn reciprocal(x: Scalar) -> Scalar {
  // Scaled first, so that the square neither overflows nor vanishes.
  let shrink = 1.0 / max(abs(x.x), abs(x.y));
  let scaled = x * shrink;
  return conj(scaled) * (shrink / dot(scaled, scaled));
}
#else
alias Scalar = f32;
alias Quad = vec4f;

fn fromReal(x: f32) -> Scalar { return x; }
fn realPart(x: Scalar) -> f32 { return x; }
fn nanScalar() -> Scalar { return nan(); }
fn rounded(x: Scalar) -> Scalar { return opaque(x); }
fn conj(x: Scalar) -> Scalar { return x; }
fn sizeBits(x: Scalar) -> u32 { return magnitudeBits(x); }
fn entry(q: Quad, k: u32) -> Scalar { return q[k]; }
fn conjQuad(q: Quad) -> Quad { return q; }
fn times(s: Scalar, q: Quad) -> Quad { return s * q; }
fn quadOf(a: Scalar, b: Scalar, c: Scalar, d: Scalar) -> Quad { return vec4(a, b, c, d); }
fn pick(no: Quad, yes: Quad, which: vec4<bool>) -> Quad { return select(no, yes, which); }
fn addTimes(sum: Quad, s: Scalar, q: Quad) -> Quad { return sum + s * q; }
fn reciprocal(x: Scalar) -> Scalar { return 1.0 / x; }
#endif

alias Block = array<Quad, 4>;

fn splat(x: Scalar) -> Quad { return quadOf(x, x, x, x); }

// Neither 0, as which a subnormal counts, nor infinite, nor NaN.
fn isUsable(x: Scalar) -> bool { return sizeBits(x) - 0x800000u < 0x7f000000u; }
