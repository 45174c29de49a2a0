// Reduces values of the type `$`. A team is `lanes` invocations of a workgroup, `stride` apart. Both are powers of two.
// Its members all get the same bits, from a tree whose shape depends on nothing else. What subgroups cannot pass on
// goes through $_exchange.
#include combine

fn $_teamReduce(value: $, lanes: u32, stride: u32, how: u32) -> $ {
  let end = lanes * stride;
  var result = value;
#if SUBGROUP
  #unroll level 5
  const mask = 1u << level;
  if (mask < SUBGROUP && mask >= stride && mask < end) {
    result = $_combine(result, subgroupShuffleXor(result, mask), how);
  }
  #end
#endif
  #unroll level 4
  let step = max(stride, SUBGROUP) << (3u * level);
  if (step < end) {
    let count = min(8u, end / step);
    let first = local & ~((count - 1u) * step);
    $_exchange[local] = result;
    workgroupBarrier();
    result = $_exchange[first];
    for (var k = 1u; k < 8u; k++) {
      if (k < count) { result = $_combine(result, $_exchange[first + k * step], how); }
    }
    workgroupBarrier();
  }
  #end
  return result;
}
