// `$` as a batch of matrices within larger ones. If it is transposed, its rows are stored as columns.
#param $_offset u32
#param $_pitch u32
#param $_batchPitch u32

#if $_TRANSPOSED == undefined
#param $_isTransposed u32
fn $_isTurned() -> bool { return params.$_isTransposed != 0u; }
#else
fn $_isTurned() -> bool { return $_TRANSPOSED; }
#endif

fn $_index(matrix: u32, row: u32, column: u32) -> u32 {
  let stored = select(vec2(row, column), vec2(column, row), $_isTurned());
  return params.$_offset + matrix * params.$_batchPitch + stored.x * params.$_pitch + stored.y;
}
