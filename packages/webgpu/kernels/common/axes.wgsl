// Each axis is (size, three strides). A list is a range of `axes`, the innermost axis first.
#param axes array<vec4u, 18>

// The three offsets of a flat index.
fn locate(index: u32, first: u32, count: u32) -> vec3u {
  var rest = index;
  var offsets = vec3u();
  let last = first + count - 1u;
  for (var axis = first; axis < last; axis++) {
    let outer = rest / params.axes[axis].x;
    offsets += (rest - outer * params.axes[axis].x) * params.axes[axis].yzw;
    rest = outer;
  }
  return offsets + rest * params.axes[last].yzw;
}

// Row i holds the ith offset of each of four indices.
fn locate4(indices: vec4u, first: u32, count: u32) -> array<vec4u, 3> {
  var offsets = array<vec4u, 3>();
  #unroll k 4
  let located = locate(indices[k], first, count);
  offsets[0][k] = located.x;
  offsets[1][k] = located.y;
  offsets[2][k] = located.z;
  #end
  return offsets;
}
