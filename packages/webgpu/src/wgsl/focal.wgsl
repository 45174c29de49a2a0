// One exponential a cell. p and 1 - p are formed apart, and only positive terms are added, so the tails stay accurate.
#include flat-loss
#include logarithm
#param gamma f32
#param positiveWeight f32
#param negativeWeight f32
#param sharpness f32
#param spread f32

struct Focal { cost: vec4f, slope: vec4f }

// m^gamma, where -ln m is `surprise`.
fn focusOf(surprise: vec4f) -> vec4f { return exp(-params.gamma * min(surprise, vec4(-LOWEST))); }

// `size` times `factor`, which gives 0 even for an infinite logit.
fn unlessZero(factor: vec4f, size: vec4f) -> vec4f { return only(!isZero4(factor), factor * size); }

fn emit(quad: u32, focal: Focal) {
  emitLoss(quad, focal.cost);
  if (params.grad != ABSENT) { grad_setQuad(quad, focal.slope, params.size); }
}
