// One exponential a cell. p and 1 - p are formed apart, and only positive terms are added, so the tails stay accurate.
#include elementwise-operands
#include logarithm
// `squared` is for a gamma of 2, and `steep` for one that would magnify the rounding of a miss near 1.
#switch FOCUS squared power steep
// At most 2¹⁰⁰. Its logarithm is not limited.
#param gamma f32
#param logGamma f32
#param positiveWeight f32
#param negativeWeight f32
// A smoothed target is target · targetFactor + uniformShare.
#param targetFactor f32
#param uniformShare f32

// A logit or an entropy beyond this changes no slope, and its products with them cannot overflow.
const HUGE = 1e30;

struct Focal { cost: vec4f, slope: vec4f }

// miss^gamma, where -ln miss is `surprise`.
fn focusOf(surprise: vec4f) -> vec4f { return exp(-params.gamma * min(surprise, vec4(-LOWEST))); }

#if FOCUS == steep
// miss^gamma, and gamma · p · (1 - p) / miss, which is the size of its logarithm's slope where the target is 0 or 1.
struct Focus { weight: vec4f, logSlope: vec4f }

// `wrongness` is the share of the target that lies against the logit's sign.
fn steepFocus(size: vec4f, wrongness: vec4f, rightness: vec4f) -> Focus {
  let tail = exp(-size);
  let larger = 1.0 / (1.0 + tail);
  let miss = (wrongness + rightness * tail) * larger;
  let hit = (rightness + wrongness * tail) * larger;
  // The tail can underflow while its product with gamma does not.
  let gammaTail = exp(min(params.logGamma - size, vec4(69.0)));
  let gammaHit = (rightness * params.gamma + wrongness * gammaTail) * larger;
  let isRight = isZero4(wrongness);
  let surprise = min(select(-logarithm(miss), size + log1p(tail), isRight), vec4(1e4));
  let exponent = select(params.gamma * surprise, gammaHit * log1pOverX(hit / miss) / miss, hit < miss);
  let logSlope = larger * select(gammaTail * larger / miss, vec4(params.gamma), isRight);
  // Beyond this cap, the weight is 0.
  return Focus(exp(-exponent), min(logSlope, vec4(1e4)));
}
#endif

fn emit(quad: u32, focal: Focal) {
  emitLoss(quad, focal.cost);
  if (params.grad != ABSENT) { grad_setQuad(quad, focal.slope, params.size); }
}
