// A team works on one real matrix of up to ORDER rows, which are QUADS quads. Each lane keeps a column in `x`, and the factor reaches all
// of them from workgroup memory. The factor is padded with an identity, and the columns with zeros.
#switch THREADS u32
#switch QUADS u32
#switch ORDER u32
#switch TEAMS u32
#include matrix-fault
#read factor f32
#read gradOutput f32
#write out f32
#param batch u32
#param n u32
#param upper bool

// Odd, so that lanes fall on different banks.
const PITCH = (QUADS + 1u) | 1u;
alias Column = array<vec4f, QUADS>;

// After each column of L comes its diagonal entry's reciprocal.
var<workgroup> factors: array<vec4f, TEAMS * ORDER * PITCH>;
var<workgroup> exchange: array<vec4f, TEAMS * ORDER * PITCH>;
var<workgroup> failureComplements: array<atomic<u32>, TEAMS>;

var<private> x: Column;
// Teams past the end repeat the last matrix, for the barriers' sake, and write nothing.
var<private> matrix: u32;
var<private> isWriter: bool;
var<private> failure: u32;

fn team() -> u32 { return min(local / ORDER, TEAMS - 1u); }
fn lane() -> u32 { return local % ORDER; }
fn isMember() -> bool { return local < TEAMS * ORDER; }
fn slotOf(column: u32, quad: u32) -> u32 { return (team() * ORDER + column) * PITCH + quad; }
fn rowsOf(quad: u32) -> vec4u { return 4u * quad + QUAD; }

// Where a quad of the lane's column lies, in a matrix as it is stored or as its transpose.
fn placesOf(quad: u32, isTransposed: bool) -> vec4u {
  let n = params.n;
  let steps = select(vec2(n, 1u), vec2(1u, n), isTransposed);
  return matrix * n * n + min(rowsOf(quad), vec4(n - 1u)) * steps.x + min(lane(), n - 1u) * steps.y;
}

// Those from row `first` on.
fn wanted(quad: u32, first: u32) -> vec4<bool> {
  return (rowsOf(quad) >= vec4(first)) & (rowsOf(quad) < vec4(params.n)) & vec4(lane() < params.n);
}

fn gradOutputAt(at: vec4u) -> vec4f {
  return vec4(gradOutput_load(at.x), gradOutput_load(at.y), gradOutput_load(at.z), gradOutput_load(at.w));
}

fn loadGradOutput(first: u32, isTransposed: bool) {
  #unroll q QUADS
  x[q] = only(wanted(q, first), gradOutputAt(placesOf(q, isTransposed)));
  #end
}

fn stageFactor(group: u32) {
  matrix = min(group * TEAMS + team(), params.batch - 1u);
  isWriter = isMember() && group * TEAMS + team() < params.batch;
  let n = params.n;
  let diagonal = select(1.0, factor_load(matrix * n * n + min(lane(), n - 1u) * (n + 1u)), lane() < n);
  #unroll q QUADS
  let at = placesOf(q, params.upper != 0u);
  x[q] = only(wanted(q, lane()), vec4(factor_load(at.x), factor_load(at.y), factor_load(at.z), factor_load(at.w)));
  #end
  if (isMember()) {
    #unroll q QUADS
    factors[slotOf(lane(), q)] = x[q];
    #end
    factors[slotOf(lane(), QUADS)] = vec4(1.0 / diagonal);
    // Neither 0, as which a subnormal counts, nor infinite, nor NaN.
    let isUsable = magnitudeBits(diagonal) - 0x800000u < 0x7f000000u;
    if (!isUsable) { atomicMax(&failureComplements[team()], ~failureAt(lane() + 1u, false)); }
  }
  workgroupBarrier();
  let complement = atomicLoad(&failureComplements[team()]);
  failure = select(~complement, 0u, complement == 0u);
  if (isWriter && lane() == 0u) { report(matrix, failure); }
}

// x becomes L⁻¹x.
fn solveForward() {
  #unroll c ORDER
  let solved = x[c / 4u][c % 4u] * factors[slotOf(c, QUADS)].x;
  x[c / 4u] = select(x[c / 4u], x[c / 4u] - solved * factors[slotOf(c, c / 4u)], QUAD > vec4(c % 4u));
  x[c / 4u][c % 4u] = solved;
  #unroll q QUADS
  if (q > c / 4u) { x[q] -= solved * factors[slotOf(c, q)]; }
  #end
  #end
}

// Column c of L times x, from the quad after the diagonal's on.
fn productBelow(c: u32) -> vec4f {
  var sums = vec4f();
  #unroll q QUADS
  if (q > c / 4u) { sums += factors[slotOf(c, q)] * x[q]; }
  #end
  return sums;
}

// x becomes L⁻ᵀx.
fn solveAdjoint() {
  #unroll done ORDER
  const c = ORDER - 1u - done;
  let known = sum4(productBelow(c) + only(QUAD > vec4(c % 4u), factors[slotOf(c, c / 4u)] * x[c / 4u]));
  x[c / 4u][c % 4u] = (x[c / 4u][c % 4u] - known) * factors[slotOf(c, QUADS)].x;
  #end
}

fn shareColumns() {
  workgroupBarrier();
  if (isMember()) {
    #unroll q QUADS
    exchange[slotOf(lane(), q)] = x[q];
    #end
  }
  workgroupBarrier();
}

// A quad of the lane's row of the shared columns.
fn across(quad: u32) -> vec4f {
  let at = slotOf(4u * quad, lane() / 4u) + PITCH * QUAD;
  let part = lane() % 4u;
  return vec4(exchange[at.x][part], exchange[at.y][part], exchange[at.z][part], exchange[at.w][part]);
}

fn storeColumn() {
  if (!isWriter || lane() >= params.n) { return; }
  let top = matrix * params.n * params.n + lane();
  #unroll r ORDER
  if (r + 4u <= ORDER || r < params.n) { out[top + r * params.n] = select(x[r / 4u][r % 4u], nan(), failure != 0u); }
  #end
}

// A factor's gradient: -x in the triangle in use, and 0 in the other.
fn storeNegatedTriangle() {
  if (params.upper != 0u) { shareColumns(); }
  #unroll q QUADS
  if (params.upper != 0u) {
    x[q] = only(rowsOf(q) <= vec4(lane()), -across(q));
  } else {
    x[q] = only(rowsOf(q) >= vec4(lane()), -x[q]);
  }
  #end
  storeColumn();
}
