// A team is `lanes` invocations of a workgroup, `stride` apart. Both are powers of two.
// Its members all get the same bits, from a tree whose shape depends on nothing else.

var<workgroup> exchange: array<f32, THREADS>;

fn combine(a: f32, b: f32, isMax: bool) -> f32 {
  if (isMax) { return max(a, b); }
  return a + b;
}

fn teamReduce(value: f32, lanes: u32, stride: u32, isMax: bool) -> f32 {
  let end = lanes * stride;
  var result = value;
#if SUBGROUP
  #unroll level 5
  const mask = 1u << level;
  if (mask < SUBGROUP && mask >= stride && mask < end) {
    result = combine(result, subgroupShuffleXor(result, mask), isMax);
  }
  #end
#endif
  #unroll level 4
  let step = max(stride, SUBGROUP) << (3u * level);
  if (step < end) {
    let count = min(8u, end / step);
    let first = local & ~((count - 1u) * step);
    exchange[local] = result;
    workgroupBarrier();
    result = exchange[first];
    for (var k = 1u; k < 8u; k++) {
      if (k < count) { result = combine(result, exchange[first + k * step], isMax); }
    }
    workgroupBarrier();
  }
  #end
  return result;
}

fn groupSum(value: f32) -> f32 { return teamReduce(value, THREADS, 1u, false); }
