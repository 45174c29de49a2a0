// The start of every shader, which then defines `run(group: u32)`.
// Give every local `var` an initializer: inside a loop, Dawn can leave one without at its last value.
#if SUBGROUP
enable subgroups;
#endif

// Every launch has `params.groups`, and `params.zero`, which the compiler cannot know to be 0.

const ABSENT = 0u;
const NONE = 0xffffffffu;
const INFINITY_BITS = 0x7f800000u;
const LOWEST = -0x1.fffffep+127f;
// Its exponential is 0.
const VANISHING = -1000f;

var<private> local: u32;

@compute @workgroup_size(THREADS)
fn main(
  @builtin(workgroup_id) id: vec3u,
  @builtin(num_workgroups) grid: vec3u,
  @builtin(local_invocation_index) index: u32,
) {
  local = index;
  let group = id.y * grid.x + id.x;
  if (group < params.groups) { run(group); }
}

// A compiler may assume that NaN and the infinities never occur, so they are made and tested as bits.
fn fromBits(bits: u32) -> f32 { return bitcast<f32>(bits ^ params.zero); }
fn nan() -> f32 { return fromBits(0x7fc00000u); }
fn infinity() -> f32 { return fromBits(INFINITY_BITS); }
fn magnitudeBits(x: f32) -> u32 { return bitcast<u32>(x) & 0x7fffffffu; }
fn magnitudeBits4(x: vec4f) -> vec4u { return bitcast<vec4u>(x) & vec4(0x7fffffffu); }
fn isZero(x: f32) -> bool { return magnitudeBits(x) == 0u; }
fn isFinite(x: f32) -> bool { return magnitudeBits(x) < INFINITY_BITS; }
fn isNan(x: f32) -> bool { return magnitudeBits(x) > INFINITY_BITS; }
fn isZero4(x: vec4f) -> vec4<bool> { return magnitudeBits4(x) == vec4(0u); }
fn isNan4(x: vec4f) -> vec4<bool> { return magnitudeBits4(x) > vec4(INFINITY_BITS); }

// The same value, which the compiler can no longer rearrange with its neighbours.
fn opaque(x: f32) -> f32 { return fromBits(bitcast<u32>(x)); }
fn opaque4(x: vec4f) -> vec4f { return bitcast<vec4f>(bitcast<vec4u>(x) ^ vec4(params.zero)); }

// WGSL's division is sound only for a divisor up to 2¹²⁶, beyond which its reciprocal is subnormal.
fn divide(x: f32, by: f32) -> f32 {
  let shrink = select(1.0, 0.25, abs(by) > 0x1p126f);
  return x * shrink / opaque(by * shrink);
}

const QUAD = vec4(0u, 1u, 2u, 3u);
fn sum4(x: vec4f) -> f32 { return (x.x + x.y) + (x.z + x.w); }
fn only(keep: vec4<bool>, x: vec4f) -> vec4f { return select(vec4f(), x, keep); }
fn least4(x: vec4u) -> u32 { return min(min(x.x, x.y), min(x.z, x.w)); }
fn greatest4(x: vec4u) -> u32 { return max(max(x.x, x.y), max(x.z, x.w)); }

// `factor` times `x`, and 0 where the factor is 0 even if `x` is infinite or NaN.
fn unlessZero(factor: vec4f, x: vec4f) -> vec4f { return only(!isZero4(factor), factor * x); }

// At least the largest magnitude's bits, and above infinity's if there is a NaN.
fn boundBits(x: vec4f) -> u32 { return bitcast<u32>(sum4(abs(x))); }
