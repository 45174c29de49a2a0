// The gradient of contiguous rows is written once, a quad at a time: nothing is cleared first and nothing is scattered.
#include nll-gradient
#include tensor-out grad
#param size u32
#param positions u32

fn run(group: u32) {
  let by = divisor();
  let classes = params.labelCount;
  for (var quad = group * THREADS + local; quad < (params.size + 3u) / 4u; quad += params.groups * THREADS) {
    let row = 4u * quad / classes;
    let columns = 4u * quad - row * classes + QUAD;
    var result = gradientOf(slopeAt(row, by), columns);
    #unroll k LATER_ROWS
    let skipped = (k + 1u) * classes;
    if (columns.w >= skipped) {
      let later = gradientOf(slopeAt(min(row + k + 1u, params.positions - 1u), by), columns - skipped);
      result = select(result, later, columns >= vec4(skipped));
    }
    #end
    grad_setQuad(quad, result, params.size);
  }
}
