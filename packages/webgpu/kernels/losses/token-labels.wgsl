#include tokens
#include label
#include operand mask
#write out i32
#record? faults atomic<u32>
#param faultWord u32
#param positions u32
#param length u32
#param shift bool

fn faulty(index: u32) -> i32 {
  if (params.faults != ABSENT) { atomicMax(&faults[params.faultWord], ~index); }
  return FAULTY_TOKEN;
}

fn maskAt(position: u32) -> vec2u {
  if (params.mask == ABSENT) { return vec2(1u, 0u); }
  return mask_integer(position);
}

fn tokenAt(position: u32) -> i32 {
  let kept = maskAt(position);
  let source = position + params.shift;
  if (i32(kept.y) < 0) { return faulty(position); }
  if (all(kept == vec2u())) { return IGNORED_TOKEN; }
  if (params.shift != 0u && (source % params.length == 0u || all(maskAt(source) == vec2u()))) { return IGNORED_TOKEN; }
  if (params.labels == ABSENT) { return 0; }
  let label = labelAt(source);
  if (label == FAULTY) { return faulty(params.positions + source); }
  return select(i32(label), IGNORED_TOKEN, label == IGNORED);
}

fn run(group: u32) {
  let position = group * THREADS + local;
  if (position < params.positions) { out[position] = tokenAt(position); }
}
