// A team adds up one vector's terms.
#include teams
#include partials
#include logarithm
#read factor f32
#read whitened f32
#write? loss f32
#param factors u32
#param vectors u32
#param n u32
#param columns u32
#param constant f32

fn run(group: u32) {
  let n = params.n;
  for (var first = group * TEAMS; first < params.vectors; first += params.groups * TEAMS) {
    let vector = min(first + myTeam(), params.vectors - 1u);
    let matrix = vector / params.columns;
    var sum = Sum();
    for (var i = myLane(); i < n; i += LANES) {
      let line = matrix * n + i;
      let residual = whitened[line * params.columns + vector % params.columns];
      sum = plus(sum, logarithm(vec4(factor[line * n + i])).x + 0.5 * residual * residual);
    }
    let cost = teamSum(sum.total) + params.constant;
    if (myLane() == 0u && vector == first + myTeam()) {
      if (params.loss != ABSENT) { loss[vector] = cost; }
      lossSum = plus(lossSum, cost);
    }
  }
  // A failed covariance makes the loss NaN, even if the divisor is 0 or it serves no vector.
  for (var matrix = group * THREADS + local; matrix < params.factors; matrix += params.groups * THREADS) {
    if (isNan(factor[matrix * n * n])) { firstFault = min(firstFault, matrix); }
  }
  publish(group, false);
}
