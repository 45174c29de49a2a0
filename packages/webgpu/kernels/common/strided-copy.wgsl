#include axes
#switch AXIS_COUNT u32
#read input u32
#write out u32
#param size u32

fn run(group: u32) {
  for (var first = 4u * THREADS * group + local; first < params.size; first += 4u * THREADS * params.groups) {
    let indices = first + QUAD * THREADS;
    let at = locate4(min(indices, vec4(params.size - 1u)), 0u, AXIS_COUNT)[0];
    let words = vec4(input[at.x], input[at.y], input[at.z], input[at.w]);
    #unroll k 4
    if (indices[k] < params.size) { out[indices[k]] = words[k]; }
    #end
  }
}
