// Counts the invocations that see something other than what the faster paths rely on.
#include narrow
#write mismatches atomic<u32>

fn run(group: u32) {
#if SUBGROUP
  let far = subgroupShuffleXor(local, SUBGROUP - 1u);
  let next = subgroupShuffleDown(local, 1u);
  if (far != (local ^ (SUBGROUP - 1u)) || (next != local + 1u && (local + 1u) % SUBGROUP != 0u)) { atomicAdd(&mismatches[0], 1u); }
#endif
  // Ties and their neighbours, from below float16's subnormals to near its largest number.
  let tie = ((101u + local / 8u * 41u / 31u) << 23u) | (((local * 0x9e3779b9u) >> 23u) << 13u) | 0x1000u;
  let subnormalTie = bitcast<u32>((f32(local) + 0.5) * 0x1p-24f);
  let x = bitcast<vec4f>(vec4(tie, tie + 1u, subnormalTie, (tie - 1u) | 0x80000000u) ^ vec4(params.zero));
  if (any(vec2(pack2x16float(x.xy), pack2x16float(x.zw)) != toFloat16(x))) { atomicAdd(&mismatches[1], 1u); }
  let nans = vec4(nan(), -nan(), fromBits(INFINITY_BITS + 1u + local), infinity() - fromBits(INFINITY_BITS + params.zero));
  if (!all(isNan4(exp(nans)))) { atomicAdd(&mismatches[2], 1u); }
}
