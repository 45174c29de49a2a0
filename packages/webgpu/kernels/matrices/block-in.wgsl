// Reads blocks of `$`. With $_AS_QUADS its rows are real and aligned, and move four elements at a time.
#include block
#include view $
#switch $_AS_QUADS bool
#if $_AS_QUADS
#read $ vec4f
#else
#read $ Scalar
#endif

// Loads alone, so that a caller can work while they are in flight.
fn $_fetch(matrix: u32, i: u32, j: u32, size: vec2u) -> Block {
  let start = $_index(matrix, 4u * i, 4u * j);
  let room = $_room(i, j, size);
  var stored = Block();
  #unroll r 4
  let line = start + min(r, room.x - 1u) * params.$_pitch;
#if $_AS_QUADS
  stored[r] = $_load(line / 4u);
#else
  let at = line + min(QUAD, vec4(room.y - 1u));
  stored[r] = quadOf($_load(at.x), $_load(at.y), $_load(at.z), $_load(at.w));
#endif
  #end
  return stored;
}

// What was fetched, the right way round, and 0 outside the matrix.
fn $_unpack(fetched: Block, i: u32, j: u32, size: vec2u) -> Block {
  var stored = fetched;
  let room = $_room(i, j, size);
  if (any(room < vec2(4u))) {
    #unroll r 4
    stored[r] = pick(Quad(), stored[r], (QUAD < vec4(room.y)) & vec4(r < room.x));
    #end
  }
  if ($_isTransposed()) { return flipped(stored); }
  return stored;
}

fn $_block(matrix: u32, i: u32, j: u32, size: vec2u) -> Block { return $_unpack($_fetch(matrix, i, j, size), i, j, size); }
