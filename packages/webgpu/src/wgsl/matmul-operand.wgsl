// Stages STEP columns of one tile of `$`, which is `[lines, depth]`. A quad holds four lines that are SIDE apart, so
// that neighbouring invocations load and store neighbouring elements at any alignment.
#read $ Scalar
#include view $
#param $_isConjugated u32
#param $Side i32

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
  let at = $_index(matrix, 0u, min(k, params.depth - 1u)) + within * select(params.$_pitch, 1u, $_TRANSPOSED);
  quads[n] = quadOf($_load(at.x), $_load(at.y), $_load(at.z), $_load(at.w));
  #end
  return quads;
}

// Masking waits until here, so that nothing waits for the loads any earlier.
fn $_stage(quads: array<Quad, LOADS>, firstLine: u32, start: u32, end: u32) {
  #unroll n LOADS
  let place = $_place(n);
  let k = start + place.y;
  let counts = vec4(k < end) & (vec4i(firstLine + linesOf(place.x) - k) * params.$Side >= vec4i());
  var quad = pick(Quad(), quads[n], counts);
  if (params.$_isConjugated != 0u) { quad = conjQuad(quad); }
  $_staged[(local / TEAM_SIZE * STEP + place.y) * PITCH + place.x] = quad;
  #end
}
