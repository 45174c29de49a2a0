// A team adds up one factor's terms.
#switch COMPLEX bool
#include scalar
#include teams
#include sum
#include logarithm
#read factor Scalar
#read status u32
#write out f32
#param batch u32
#param n u32

// For a positive x. It keeps its relative accuracy near 1.
fn accurateLog(x: f32) -> f32 {
  let nearOne = select(-log1p(vec4((1.0 - x) / x)).x, log1p(vec4(x - 1.0)).x, x >= 1.0);
  return select(log(x), nearOne, x > 0.5 && x < 2.0);
}

fn logOfSquare(x: Scalar) -> f32 {
#if COMPLEX
  let larger = max(abs(x.x), abs(x.y));
  let ratio = divide(min(abs(x.x), abs(x.y)), larger);
  return 2.0 * accurateLog(larger) + log1p(vec4(ratio * ratio)).x;
#else
  return 2.0 * accurateLog(abs(x));
#endif
}

fn run(group: u32) {
  let wanted = group * TEAMS + myTeam();
  let matrix = min(wanted, params.batch - 1u);
  var sum = Sum();
  for (var i = myLane(); i < params.n; i += LANES) {
    sum = plus(sum, logOfSquare(factor[(matrix * params.n + i) * params.n + i]));
  }
  let total = teamSum(sum.total);
  if (myLane() == 0u && wanted == matrix) { out[matrix] = select(nan(), total, status[matrix] == 0u); }
}
