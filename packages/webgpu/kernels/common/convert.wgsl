// An invocation makes whole words of the result, so that no two share one.
#read input u32
#write out u32
#include dtype out
#switch COPIES bool
#param size u32
#param bytes u32
// Where they start in `input` and in `out`. For a copy, the first counts words too.
#param firstElement u32
#param firstWord u32

#if COPIES
fn wordAt(word: u32) -> u32 { return input_load(params.firstElement + word); }
#else
#include elements input
#include narrow

// An integer's leading 24 bits, rounded to nearest even, or to odd if a narrower float will round them again.
fn roundInteger(value: vec2u, toOdd: bool) -> f32 {
  let isNegative = i32(value.y) < 0;
  var size = select(value, negate(value), isNegative);
  var exponent = 63u;
  if (size.y == 0u) {
    size = vec2(0u, size.x);
    exponent = 31u;
  }
  if (size.y == 0u) { return 0.0; }
  let shift = countLeadingZeros(size.y);
  let top = (size.y << shift) | ((size.x >> 1u) >> (31u - shift)) | u32((size.x << shift) != 0u);
  let leading = top >> 8u;
  let dropped = top & 0xffu;
  let rounded = select(leading + ((dropped + 0x7fu + (leading & 1u)) >> 8u), leading | u32(dropped != 0u), toOdd);
  return bitcast<f32>((u32(isNegative) << 31u) | (((exponent - shift + 126u) << 23u) + rounded));
}

fn truncated(x: f32) -> vec2u {
  let bits = magnitudeBits(x);
  let isNegative = bitcast<i32>(x) < 0;
  let exponent = bits >> 23u;
  if (bits > INFINITY_BITS || exponent < 127u) { return vec2u(); }
  if (exponent >= 190u) { return select(vec2(NONE, 0x7fffffffu), vec2(0u, 0x80000000u), isNegative); }
  let top = (bits << 8u) | 0x80000000u;
  var size = vec2(top >> (158u - exponent), 0u);
  if (exponent > 158u) { size = vec2(top << (exponent - 158u), top >> (190u - exponent)); }
  return select(size, negate(size), isNegative);
}

fn within(element: u32) -> u32 { return params.firstElement + min(element, params.size - 1u); }

#if input_IS_INTEGER
fn realAt(element: u32) -> f32 { return roundInteger(input_integer(within(element)), out_IS_HALF); }
fn integerAt(element: u32) -> vec2u { return input_integer(within(element)); }
#else
// A signalling NaN would narrow to infinity.
fn realAt(element: u32) -> f32 {
  let x = input_at(within(element));
  return select(x, nan(), magnitudeBits(x) > INFINITY_BITS);
}

fn integerAt(element: u32) -> vec2u { return truncated(realAt(element)); }
#endif

fn int32At(element: u32) -> i32 {
  let value = integerAt(element);
  let limit = select(0x7fffffffu, 0x80000000u, i32(value.y) < 0);
  return i32(select(limit, value.x, all(value == signExtend(value.x))));
}

fn wordAt(word: u32) -> u32 {
#if out_DTYPE == float32
  return bitcast<u32>(realAt(word));
#elif out_DTYPE == complex64
  return select(0u, bitcast<u32>(realAt(word / 2u)), word % 2u == 0u);
#elif out_DTYPE == float16
  return toFloat16(vec4(realAt(2u * word), realAt(2u * word + 1u), 0.0, 0.0)).x;
#elif out_DTYPE == bfloat16
  return toBfloat16(vec4(realAt(2u * word), realAt(2u * word + 1u), 0.0, 0.0)).x;
#elif out_DTYPE == int32
  return u32(int32At(word));
#elif out_DTYPE == int64
  return integerAt(word / 2u)[word % 2u];
#else
  var bytes = 0u;
  for (var k = 0u; k < 4u; k++) { bytes |= u32(clamp(int32At(4u * word + k), 0, 255)) << (8u * k); }
  return bytes;
#endif
}
#endif

fn run(group: u32) {
  let whole = params.bytes / 4u;
  for (var first = 4u * THREADS * group + local; first < whole; first += 4u * THREADS * params.groups) {
    var words = vec4u();
    #unroll k 4
    words[k] = wordAt(min(first + k * THREADS, whole - 1u));
    #end
    #unroll k 4
    if (first + k * THREADS < whole) { out[params.firstWord + first + k * THREADS] = words[k]; }
    #end
  }
  // The rest of a last, partial word may be the owner's of a wrapped buffer.
  let beyond = NONE << (8u * (params.bytes % 4u));
  let last = params.firstWord + whole;
  if (group == 0u && local == 0u && beyond != NONE) { out[last] = (out[last] & beyond) | (wordAt(whole) & ~beyond); }
}
