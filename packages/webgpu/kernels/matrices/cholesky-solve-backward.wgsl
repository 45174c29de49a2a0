// Neighbouring lanes solve for a column of rhs and for the same of gradOutput. The factor's gradient is minus the sum of
// each one's solution times the transpose of the other's first pass.
#include column-team
#read rhs f32
#write gradRhs f32
#param columns u32
// A team takes ORDER / 2 columns at a time. As a constant of 1, it keeps the sums out of the solves' registers.
#switch ROUNDS u32

fn run(group: u32) {
  stageFactor(group);
  let isGradient = lane() % 2u == 1u;
  var sums = Column();
  for (var first = 0u; first < ROUNDS * ORDER / 2u; first += ORDER / 2u) {
    let column = first + lane() / 2u;
    let top = matrix * params.n * params.columns + min(column, params.columns - 1u);
    #unroll q QUADS
    let at = top + min(rowsOf(q), vec4(params.n - 1u)) * params.columns;
    let given = vec4(rhs_load(at.x), rhs_load(at.y), rhs_load(at.z), rhs_load(at.w));
    x[q] = only(rowsOf(q) < vec4(params.n), select(given, gradOutputAt(at), isGradient));
    #end
    solveForward();
    shareColumns();
    var whitened = Column();
    #unroll q QUADS
    whitened[q] = across(q);
    #end
    solveAdjoint();
    shareColumns();
    if (isWriter && lane() < params.n) {
      #loop c min(ORDER / 2u, params.columns - first)
      let solved = exchange[slotOf(2u * c + 1u, lane() / 4u)][lane() % 4u];
      gradRhs[(matrix * params.n + lane()) * params.columns + first + c] = select(solved, nan(), failure != 0u);
      #end
    }
    #unroll v ORDER
    if (first + v / 2u < params.columns) {
      #unroll q QUADS
      sums[q] += exchange[slotOf(v, q)] * whitened[v / 4u][(v % 4u) ^ 1u];
      #end
    }
    #end
  }
  x = sums;
  storeNegatedTriangle();
}
