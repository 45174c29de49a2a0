#include block
#include view $

// Block (i, j) of a matrix with `size` rows and columns. What lies outside it is 0.
fn $_block(matrix: u32, i: u32, j: u32, size: vec2u) -> Block {
  let start = $_index(matrix, 4u * i, 4u * j);
  let left = size - 4u * vec2(i, j);
  let room = select(left, left.yx, $_isTurned());
  var stored = Block();
  #unroll r 4
  let line = start + min(r, room.x - 1u) * params.$_pitch;
#if $_ELEMENT == vec4f
  stored[r] = only(vec4(r < room.x), $_load(line / 4u));
#else
  let at = line + min(QUAD, vec4(room.y - 1u));
  let loaded = quadOf($_load(at.x), $_load(at.y), $_load(at.z), $_load(at.w));
  stored[r] = pick(Quad(), loaded, (QUAD < vec4(room.y)) & vec4(r < room.x));
#endif
  #end
  if ($_isTurned()) { return flipped(stored); }
  return stored;
}
