// The operands and results of a loss with a term for each element. An invocation takes one quad of them at a time.
#param size u32
#include partials
#include tensor-in input
#include tensor-out grad
// Given when the loss is not reduced.
#include? tensor-out loss
// Exactly one of these is given.
#include? tensor-in gradOutputs
#include? scale

var<private> isEmptyMean: bool;
var<private> commonScale: f32;

#if HAS_GRAD_OUTPUTS
fn prepareScale() {}
fn scaleOf(quad: u32) -> vec4f { return gradOutputs_quad(quad, params.size); }
#else
fn prepareScale() {
  let by = divisor();
  isEmptyMean = isZero(by);
  commonScale = scaleAt(0u, by);
}
fn scaleOf(quad: u32) -> vec4f { return vec4(commonScale); }
#endif

fn quadCount() -> u32 { return (params.size + 3u) / 4u; }
fn isInside(quad: u32) -> vec4<bool> { return 4u * quad + QUAD < vec4(params.size); }

fn sumInside(quad: u32, x: vec4f) -> f32 {
  if (quad < params.size / 4u) { return sum4(x); }
  return sum4(only(isInside(quad), x));
}

fn emitLoss(quad: u32, cost: vec4f) {
#if HAS_LOSS
  if (params.loss != ABSENT) { loss_setQuad(quad, cost, params.size); }
#else
  lossSum = plus(lossSum, sumInside(quad, cost));
#endif
}
