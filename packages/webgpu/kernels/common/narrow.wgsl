// Four floats as two words of 16-bit floats, rounded to nearest even.

fn toFloat16(x: vec4f) -> vec2u {
#if PACKS_HALVES
  // `pack2x16float` is undefined from 65504 on.
  if (boundBits(x) < 0x477fe000u) { return vec2(pack2x16float(x.xy), pack2x16float(x.zw)); }
#endif
  let bits = magnitudeBits4(x);
  let normal = (bits - 0x37fff001u + ((bits >> vec4(13u)) & vec4(1u))) >> vec4(13u);
  // Beside 1/2, a float32's last place is float16's least step.
  let subnormal = bitcast<vec4u>(abs(x) + 0.5) - 0x3f000000u;
  let finite = select(min(normal, vec4(0x7c00u)), subnormal, bits < vec4(0x38800000u));
  let halves = select(finite, vec4(0x7e00u), isNan4(x)) | ((bitcast<vec4u>(x) >> vec4(16u)) & vec4(0x8000u));
  return halves.xz | (halves.yw << vec2(16u));
}

fn toBfloat16(x: vec4f) -> vec2u {
  // Clamped, a NaN cannot round up into a zero.
  let bits = min(vec4u(min(bitcast<vec4i>(x), vec4(0x7fc00000))), vec4(0xffc00000u));
  let rounded = bits + 0x7fffu + ((bits >> vec4(16u)) & vec4(1u));
  return (rounded.xz >> vec2(16u)) | (rounded.yw & vec2(0xffff0000u));
}
