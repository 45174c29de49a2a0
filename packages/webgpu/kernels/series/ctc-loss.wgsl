#include lattice

// Sums over paths. A weight is 2^x · y, where x is whole.
const SECOND_OF_ONE = 1.0;

// 2^min(n, 0) for a whole n, with 0 for what would be subnormal.
fn shrink(n: f32) -> f32 { return bitcast<f32>(u32(clamp(n, -127.0, 0.0) + 127.0) << 23u); }

fn join(first: vec2f, second: vec2f) -> vec3f {
  let ofFirst = first.y * shrink(first.x - second.x);
  let ofSecond = second.y * shrink(second.x - first.x);
  let sum = ofFirst + ofSecond;
  return vec3(max(first.x, second.x), sum, select(min(ofSecond / sum, 1.0), 1.0, ofSecond == sum));
}

fn times(weight: vec2f, logFactor: f32) -> vec2f {
  let x = bounded(logFactor);
  let n = round(x * 1.44269504);
  // ln 2 comes in two parts, of which the first has so few bits that its product is exact.
  let rest = opaque(x - n * 0.693359375) + n * 2.12194440e-4;
  let bits = bitcast<u32>(weight.y * exp(clamp(rest, -1.0, 1.0)));
  return vec2(max(weight.x + (n + f32(i32(bits >> 23u) - 127)), NO_PATH), bitcast<f32>((bits & 0x7fffffu) | 0x3f800000u));
}

fn logOf(weight: vec2f) -> f32 { return weight.x * 0.693147181 + log(weight.y); }

fn noteOccupancy(s: Segment, step: u32, pair: u32, occupancy: vec2f) {
  shares[sharesAt(s, step, pair)] = occupancy;
}
