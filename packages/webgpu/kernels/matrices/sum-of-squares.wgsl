// An invocation takes one row. Rows are neighbours in memory.
#include sum
#read input f32
#write out f32
#param batch u32
#param rows u32
#param n u32
#param inputOffset u32
#param inputBatchStride u32
#param columnStride u32
#param outOffset u32
#param outBatchStride u32

fn run(group: u32) {
  for (var item = group * THREADS + local; item < params.batch * params.rows; item += params.groups * THREADS) {
    let matrix = item / params.rows;
    let row = item - matrix * params.rows;
    let start = params.inputOffset + matrix * params.inputBatchStride + row;
    var sum = Sum();
    #loop quad (params.n + 3u) / 4u
    let columns = 4u * quad + QUAD;
    let at = start + min(columns, vec4(params.n - 1u)) * params.columnStride;
    let x = vec4(input[at.x], input[at.y], input[at.z], input[at.w]);
    sum = plus(sum, sum4(only(columns < vec4(params.n), x * x)));
    #end
    out[params.outOffset + matrix * params.outBatchStride + row] = sum.total;
  }
}
