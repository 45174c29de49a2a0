// The gradient is written once, a quad at a time: nothing is cleared first and nothing is scattered.
#include label
#include scale
#include operand weight
#include tensor-out grad
#param size u32
#param positions u32
#param inner u32

// The gradient of four classes at one position. Indices that are not classes get anything.
fn gradientOf(unclamped: u32, classes: vec4u, by: f32) -> vec4f {
  let position = min(unclamped, params.positions - 1u);
  let label = labelAt(position);
  if (label == FAULTY) { return vec4(nan()); }
  let isLabel = classes == vec4(label);
  if (label == IGNORED || !any(isLabel) || isZero(by)) { return vec4f(); }
  let share = weight_or(label, 1.0);
  return only(isLabel & vec4(!isZero(share)), vec4(-share * scaleAt(position, by)));
}

fn run(group: u32) {
  let by = divisor();
  let classes = params.labelCount;
  for (var quad = group * THREADS + local; quad < (params.size + 3u) / 4u; quad += params.groups * THREADS) {
#if LONG_ROWS
    // A quad lies in at most two rows.
    let row = 4u * quad / classes;
    let columns = 4u * quad - row * classes + QUAD;
    var result = gradientOf(row, columns, by);
    if (columns.w >= classes) {
      result = select(result, gradientOf(row + 1u, columns - classes, by), columns >= vec4(classes));
    }
#else
    let line = 4u * quad / params.inner;
    var at = vec3(line / classes, line % classes, 4u * quad - line * params.inner);
    var result = vec4f();
    #unroll k 4
    result[k] = gradientOf(at.x * params.inner + at.z, vec4(at.y), by).x;
    at.z++;
    if (at.z == params.inner) { at = select(vec3(at.x, at.y + 1u, 0u), vec3(at.x + 1u, 0u, 0u), at.y + 1u == classes); }
    #end
#endif
    grad_setQuad(quad, result, params.size);
  }
}
