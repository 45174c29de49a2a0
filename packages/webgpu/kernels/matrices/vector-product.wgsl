// A product with one row or one column uses each element of the other operand once, and so has no use for tiles.
#include segmented-sum
#include tensor-in left
#include tensor-in right
#write out f32
#param leftOffset u32
#param rightOffset u32

fn termsAt(output: u32, first: vec4u, second: vec4u, third: vec4u, keep: vec4<bool>) -> vec4f {
  return left_gather(params.leftOffset + first) * right_gather(params.rightOffset + second);
}

fn deliver(item: u32, output: u32, total: f32, isLeader: bool) {
  if (isLeader) { out[item] = total; }
}

fn run(group: u32) { sumSegments(group); }
