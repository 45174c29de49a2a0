// Between the caller's `[groups, columns, n]` and the solves' `[groups, n, columns]`.
#read input f32
#write out f32
#param size u32
#param n u32
#param columns u32

// Where a cell of `[groups, height, width]` lies in `[groups, width, height]`.
fn turned(index: u32, height: u32, width: u32) -> u32 {
  let line = index / width;
  let row = line % height;
  return (line - row) * width + index % width * height + row;
}

#if RESIDUAL
#read targets f32

fn valueAt(index: u32) -> f32 {
  let at = turned(index, params.n, params.columns);
  return input[at] - targets[at];
}
#else
#include scale

fn valueAt(index: u32) -> f32 {
  let by = divisor();
  return select(scaleAt(index / params.n, by) * input[turned(index, params.columns, params.n)], 0.0, isZero(by));
}
#endif

fn run(group: u32) {
  for (var i = group * THREADS + local; i < params.size; i += params.groups * THREADS) { out[i] = valueAt(i); }
}
