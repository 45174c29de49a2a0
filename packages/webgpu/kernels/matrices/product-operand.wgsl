// Stages STEP columns of one tile of `$`, which is `[lines, depth]`. A quad holds four lines that are SIDE apart, so
// that neighbouring invocations load and store neighbouring elements at any alignment.
#read $ Scalar
#include triangle-mask $
#switch $_TRANSPOSED bool
#param $_offset u32
#param $_pitch u32
#param $_batchStride u32
#param $_isConjugate bool

var<workgroup> $_staged: array<Quad, TEAMS * STEP * PITCH>;

// The quad and the column of an invocation's nth load.
fn $_place(n: u32) -> vec2u {
  let index = local % TEAM_SIZE + n * TEAM_SIZE;
  return select(vec2(index / STEP, index % STEP), vec2(index % QUADS, index / QUADS), $_TRANSPOSED);
}

fn $_fetch(matrix: u32, firstLine: u32, lineCount: u32, start: u32) -> array<Quad, LOADS> {
  var quads = array<Quad, LOADS>();
  #unroll n LOADS
  let place = $_place(n);
  let lines = firstLine + linesOf(place.x);
  let k = start + place.y;
  let within = min(lines, vec4(lineCount - 1u));
  let column = min(k, params.depth - 1u) * select(1u, params.$_pitch, $_TRANSPOSED);
  let at = params.$_offset + matrix * params.$_batchStride + column + within * select(params.$_pitch, 1u, $_TRANSPOSED);
  quads[n] = quadOf($_load(at.x), $_load(at.y), $_load(at.z), $_load(at.w));
  #end
  return quads;
}

// Masking waits until here, so that nothing waits for the loads any earlier.
fn $_stage(quads: array<Quad, LOADS>, firstLine: u32, start: u32, end: u32) {
  #unroll n LOADS
  let place = $_place(n);
  let k = start + place.y;
  let counts = vec4(k < end) & $_includes(firstLine + linesOf(place.x), vec4(k));
  var quad = pick(Quad(), quads[n], counts);
  if (params.$_isConjugate != 0u) { quad = conjQuad(quad); }
  $_staged[(local / TEAM_SIZE * STEP + place.y) * PITCH + place.x] = quad;
  #end
}

// The depths at which a tile's lines, from `first` on, can hold anything but 0.
fn $_reach(first: u32) -> vec2u {
  return vec2(select(first, 0u, params.$_hasLower != 0u), select(first + TILE, params.depth, params.$_hasUpper != 0u));
}
