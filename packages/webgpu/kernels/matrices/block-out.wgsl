// Writes blocks of `$`, as block-in.wgsl reads them.
#include block
#include view $
#switch $_AS_QUADS bool
#if $_AS_QUADS
#write $ vec4f
#else
#write $ Scalar
#endif

fn $_setBlock(matrix: u32, i: u32, j: u32, size: vec2u, block: Block) {
  let start = $_index(matrix, 4u * i, 4u * j);
  let room = $_room(i, j, size);
  var stored = block;
  if ($_isTransposed()) { stored = flipped(block); }
  #unroll r 4
  let line = start + r * params.$_pitch;
  if (r < room.x) {
#if $_AS_QUADS
    $[line / 4u] = stored[r];
#else
    #unroll c 4
    if (c < room.y) { $[line + c] = entry(stored[r], c); }
    #end
#endif
  }
  #end
}
