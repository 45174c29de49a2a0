// Which triangles of `$`, beside its diagonal, count.
#param $_hasLower bool
#param $_hasUpper bool

fn $_includes(rows: vec4u, columns: vec4u) -> vec4<bool> {
  // One comparison: what counts is the 2³¹ diagonals that start this far above the main one.
  let above = select(0u, select(0x7fffffffu, 0x40000000u, params.$_hasLower != 0u), params.$_hasUpper != 0u);
  return rows + above - columns < vec4(0x80000000u);
}
