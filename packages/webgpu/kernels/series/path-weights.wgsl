// The two arithmetics of a CTC lattice. A weight is two numbers, so that its relative accuracy does not fall with the
// number of frames. `join` gives a weight, and the share of it that came from the second of the two.
#switch ALIGNS bool

// A first number this low stands for no path, since an infinity may not be computed with.
const NO_PATH = -1e38;

fn bounded(logFactor: f32) -> f32 { return select(NO_PATH, max(logFactor, NO_PATH), isFinite(logFactor)); }

#if ALIGNS
// Keeps the likeliest path. Its logarithm is the sum of the two, of which the second gathers the rounding errors.
const SECOND_OF_ONE = 0.0;

// A tie goes to the first.
fn join(first: vec2f, second: vec2f) -> vec3f {
  return select(vec3(first, 0.0), vec3(second, 1.0), opaque(second.x - first.x) > opaque(first.y - second.y));
}

fn times(weight: vec2f, logFactor: f32) -> vec2f {
  // Neither is positive, so the lesser is the larger in magnitude.
  let x = bounded(logFactor);
  let total = opaque(weight.x + x);
  let error = max(weight.x, x) - opaque(total - min(weight.x, x));
  return select(vec2(NO_PATH, 0.0), vec2(total, weight.y + error), total > NO_PATH);
}

fn logOf(weight: vec2f) -> f32 { return weight.x + weight.y; }
#else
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
#endif
