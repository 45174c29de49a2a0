#include axes
#switch AXIS_COUNT u32
#read left f32
#read right f32
#write out f32
#param size u32
#param leftScale f32
#param rightScale f32

fn run(group: u32) {
  for (var i = group * THREADS + local; i < params.size; i += params.groups * THREADS) {
    let at = locate(i, 0u, AXIS_COUNT);
    out[i] = params.leftScale * left_load(at.x) + params.rightScale * right_load(at.y);
  }
}
