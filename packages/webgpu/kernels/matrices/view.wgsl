// `$` as a batch of matrices within larger ones. If it is transposed, its rows are stored as columns.
#param $_offset u32
#param $_pitch u32
#param $_batchStride u32
#param $_isTransposed bool

fn $_isTransposed() -> bool { return params.$_isTransposed != 0u; }

fn $_index(matrix: u32, row: u32, column: u32) -> u32 {
  let stored = select(vec2(row, column), vec2(column, row), $_isTransposed());
  return params.$_offset + matrix * params.$_batchStride + stored.x * params.$_pitch + stored.y;
}

// The rows and columns, as stored, from block (i, j) to the end of a matrix of `size`.
fn $_room(i: u32, j: u32, size: vec2u) -> vec2u {
  let left = size - 4u * vec2(i, j);
  return select(left, left.yx, $_isTransposed());
}
