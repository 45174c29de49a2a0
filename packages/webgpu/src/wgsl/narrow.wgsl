// Rounds to nearest even in integer code: `pack2x16float` is undefined beyond the finite range.

fn toFloat16(x: vec4f) -> vec4u {
  let bits = magnitudeBits4(x);
  let normal = (bits - 0x37fff001u + ((bits >> vec4(13u)) & vec4(1u))) >> vec4(13u);
  // Beside 1/2, a float32's last place is float16's least step.
  let subnormal = bitcast<vec4u>(abs(x) + 0.5) - 0x3f000000u;
  let finite = select(min(normal, vec4(0x7c00u)), subnormal, bits < vec4(0x38800000u));
  return select(finite, vec4(0x7e00u), isNan4(x)) | ((bitcast<vec4u>(x) >> vec4(16u)) & vec4(0x8000u));
}

fn toBfloat16(x: vec4f) -> vec4u {
  let bits = bitcast<vec4u>(x);
  return select((bits + 0x7fffu + ((bits >> vec4(16u)) & vec4(1u))) >> vec4(16u), vec4(0x7fc0u), isNan4(x));
}

fn packHalves(halves: vec4u) -> vec2u { return halves.xz | (halves.yw << vec2(16u)); }
