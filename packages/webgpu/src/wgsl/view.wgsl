// `$` as a batch of matrices within larger ones. If $_TRANSPOSED, its rows are stored as columns.
#param $_offset u32
#param $_pitch u32
#param $_batchPitch u32

fn $_index(matrix: u32, row: u32, column: u32) -> u32 {
  let start = params.$_offset + matrix * params.$_batchPitch;
  return start + select(row * params.$_pitch + column, column * params.$_pitch + row, $_TRANSPOSED);
}
