// Which triangles of `$`, beside its diagonal, count.
#param $_hasLower bool
#param $_hasUpper bool

fn $_includes(rows: vec4u, columns: vec4u) -> vec4<bool> {
  return ((rows <= columns) | vec4(params.$_hasLower != 0u)) & ((rows >= columns) | vec4(params.$_hasUpper != 0u));
}
