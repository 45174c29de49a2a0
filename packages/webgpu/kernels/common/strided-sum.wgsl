#include segmented-sum
#switch ACCUMULATES bool
#read input f32
#if ACCUMULATES
#update out f32
#else
#write out f32
#endif

fn termsAt(output: u32, at: vec4u, second: vec4u, third: vec4u, keep: vec4<bool>) -> vec4f {
  return vec4(input[at.x], input[at.y], input[at.z], input[at.w]);
}

fn deliver(item: u32, output: u32, total: f32, isLeader: bool) {
  if (!isLeader) { return; }
  if (ACCUMULATES) { out[item] += total; } else { out[item] = total; }
}

fn run(group: u32) { sumSegments(group); }
