// Stages STEP columns of one tile of `$`, which is `[lines, depth]`. A quad holds four lines that are SIDE apart, so
// that neighbouring invocations load and store neighbouring elements at any alignment.
#include dtype $
#include triangle-mask $
#switch $_TRANSPOSED bool
// Takes NaN and the infinities as 0.
#switch $_FINITE_ONLY bool
#param $_offset u32
#param $_pitch u32
#param $_batchStride u32
#param $_isConjugate bool

#if $_IS_HALF
#read $ u32
alias $_Fetched = array<vec4u, LOADS>;
#else
#read $ Scalar
alias $_Fetched = array<Quad, LOADS>;
#endif

var<workgroup> $_staged: array<Quad, TEAMS * STEP * PITCH>;

// The quad and the column of an invocation's nth load.
fn $_place(n: u32) -> vec2u {
  let index = local % TEAM_SIZE + n * TEAM_SIZE;
  return select(vec2(index / STEP, index % STEP), vec2(index % QUADS, index / QUADS), $_TRANSPOSED);
}

fn $_offsets(lines: Lines, start: u32, n: u32) -> vec4u {
  let place = $_place(n);
  let within = min(lines.first + linesOf(place.x), vec4(lines.count - 1u));
  let column = min(start + place.y, params.depth - 1u) * select(1u, params.$_pitch, $_TRANSPOSED);
  return params.$_offset + lines.matrix * params.$_batchStride + column + within * select(params.$_pitch, 1u, $_TRANSPOSED);
}

fn $_fetch(lines: Lines, start: u32) -> $_Fetched {
  var fetched = $_Fetched();
  #unroll n LOADS
#if $_IS_HALF
  let at = $_offsets(lines, start, n) / 2u;
  fetched[n] = vec4($_load(at.x), $_load(at.y), $_load(at.z), $_load(at.w));
#else
  let at = $_offsets(lines, start, n);
  fetched[n] = quadOf($_load(at.x), $_load(at.y), $_load(at.z), $_load(at.w));
#endif
  #end
  return fetched;
}

// Widening and masking wait until here, so that nothing waits for the loads any earlier.
fn $_stage(fetched: $_Fetched, lines: Lines, start: u32, end: u32) {
  #unroll n LOADS
  let place = $_place(n);
  let k = start + place.y;
#if $_IS_HALF
  let halves = fetched[n] >> ($_offsets(lines, start, n) % 2u * 16u);
  var quad = vec4($_widen(halves.x).x, $_widen(halves.y).x, $_widen(halves.z).x, $_widen(halves.w).x);
#else
  var quad = fetched[n];
#endif
#if $_FINITE_ONLY
  quad = only(magnitudeBits4(quad) < vec4(INFINITY_BITS), quad);
#endif
  quad = pick(Quad(), quad, vec4(k < end) & $_includes(lines.first + linesOf(place.x), vec4(k)));
  if (params.$_isConjugate != 0u) { quad = conjQuad(quad); }
  $_staged[(local / TEAM_SIZE * STEP + place.y) * PITCH + place.x] = quad;
  #end
}

// The depths at which a tile's lines, from `first` on, can hold anything but 0.
fn $_reach(first: u32) -> vec2u {
  return vec2(select(first, 0u, params.$_hasLower != 0u), select(first + TILE, params.depth, params.$_hasUpper != 0u));
}
