// As fault-value.wgsl, for an index that counts through up to three operands of integers.
#switch THREADS u32
#include operand first
#include operand second
#include operand third
#record faults u32
#param faultWord u32
// The length of each operand but the last that is given.
#param length u32

fn valueAt(index: u32) -> vec2u {
  if (index < params.length) { return first_integer(index); }
  if (index < 2u * params.length) { return second_integer(index - params.length); }
  return third_integer(index - 2u * params.length);
}

fn run(group: u32) {
  if (faults[params.faultWord] == 0u) { return; }
  let value = valueAt(~faults[params.faultWord]);
  faults[params.faultWord + 2u] = value.x;
  faults[params.faultWord + 3u] = value.y;
}
