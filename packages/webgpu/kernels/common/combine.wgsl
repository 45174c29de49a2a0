// The ways in which team-reduction.wgsl combines two values. Each gives the same bits in either order.
const BY_SUM = 0u;
const BY_MAX = 1u;
// For a sum that is held as its term of the greatest magnitude, and the rest.
const BY_DOMINANCE = 2u;

var<workgroup> f32_exchange: array<f32, THREADS>;

fn f32_combine(a: f32, b: f32, how: u32) -> f32 {
  if (how == BY_MAX) { return max(a, b); }
  return a + b;
}

// The greater of two 64-bit keys, whose high words come first.
fn vec2u_combine(a: vec2u, b: vec2u, how: u32) -> vec2u { return select(b, a, isGreater(a, b)); }
fn isGreater(a: vec2u, b: vec2u) -> bool { return (a.x > b.x) | ((a.x == b.x) & (a.y > b.y)); }

// Orders floats by magnitude, and then by sign.
fn dominance(x: f32) -> u32 { return (bitcast<u32>(x) << 1u) | (bitcast<u32>(x) >> 31u); }

fn vec2f_combine(a: vec2f, b: vec2f, how: u32) -> vec2f {
  if (how == BY_SUM) { return a + b; }
  let ordered = select(vec2(b.x, a.x), vec2(a.x, b.x), dominance(a.x) > dominance(b.x));
  return vec2(ordered.x, opaque(a.y + b.y) + ordered.y);
}
