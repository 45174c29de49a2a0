// Scales the solves' `[groups, n, columns]` into the caller's `[groups, columns, n]`.
#include scale
#read factor f32
#read solved f32
#write out f32
#param size u32
#param n u32
#param columns u32

fn run(group: u32) {
  let by = divisor();
  let n = params.n;
  for (var i = group * THREADS + local; i < params.size; i += params.groups * THREADS) {
    let vector = i / n;
    let matrix = vector / params.columns;
    if (isZero(by)) {
      out[i] = select(0.0, nan(), isNan(factor[matrix * n * n]));
    } else {
      out[i] = scaleAt(vector, by) * solved[(matrix * n + i % n) * params.columns + vector % params.columns];
    }
  }
}
