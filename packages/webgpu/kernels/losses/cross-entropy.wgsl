// Cross-entropy with one label a position. It is SMOOTHED only without weights.
#include class-loss
#include label
#switch SMOOTHED bool

// The label's slope replaces what was stored in its place. Where rows are short and not staged, that store would cost
// more than choosing for each class.
#flag REPLACES_LABEL STAGED || STREAMED && CONTIGUOUS

fn logitAt(row: Row, label: u32) -> f32 {
#if FEW_CLASSES && ACCESS == elements
  return select(select(logits[0].x, logits[0].y, label == 1u), logits[0].z, label == 2u);
#else
  // Loaded anew, which the cache makes cheaper than searching the registers.
  return input_class(row, label);
#endif
}

// A class's slope is exp(x - largest) · perExponential - smoothing, except at the label. A row that `isConstant` has
// `atLabel` throughout.
struct Slopes { perExponential: f32, smoothing: f32, atLabel: f32, label: u32, isLabelLane: bool, isConstant: bool }

// Sets the gradient, if there is one, and gives this lane's Σ uniformShare · (largest - x).
fn visitClasses(row: Row, softmax: Softmax, given: Slopes) -> f32 {
  let hasGrad = params.grad != ABSENT;
#if REPLACES_LABEL
  if (given.isConstant) {
    #loop chunk CHUNKS
    #unroll k HELD
    if (hasGrad) { grad_setSlot(row, chunk * HELD + k, vec4(given.atLabel)); }
    #end
    #end
    return 0.0;
  }
#endif
#if SMOOTHED
  // This has the exponentials made again: there are not registers enough to keep them beside the logits.
  let largest = opaque(softmax.largest);
#else
  let largest = softmax.largest;
#endif
  var cost = Sum();
  // Backwards, from the chunk in registers to those most likely to have left the cache.
  #loop done CHUNKS
  let chunk = chunkCount() - 1u - done;
  if (done > 0u) { loadLogits(row, chunk); }
  var slopes = Held();
  var terms = vec4f();
  #unroll k HELD
  slopes[k] = exp(logits[k] - largest) * given.perExponential;
#if SMOOTHED
  slopes[k] -= given.smoothing;
  terms -= params.uniformShare * only(isClass(row, chunk * HELD + k), logits[k] - largest);
#endif
#if REPLACES_LABEL
  if (hasGrad || !SMOOTHED) { grad_setSlot(row, chunk * HELD + k, slopes[k]); }
#endif
  #end
  cost = plus(cost, sum4(terms));
#if !REPLACES_LABEL
  if (given.isLabelLane | given.isConstant) {
    #unroll k HELD
    let isReplaced = (classesOf(row, chunk * HELD + k) == vec4(given.label)) | vec4(given.isConstant);
    slopes[k] = select(slopes[k], vec4(given.atLabel), isReplaced);
    #end
  }
  if (hasGrad || !SMOOTHED) {
    #unroll k HELD
    grad_setSlot(row, chunk * HELD + k, slopes[k]);
    #end
  }
#endif
  #end
#if REPLACES_LABEL
  if (hasGrad && given.isLabelLane) { grad_setClass(row, given.label, given.atLabel); }
#endif
  return cost.total;
}

fn run(group: u32) {
  let by = divisor();
  let hasGrad = params.grad != ABSENT;
  for (var first = group * TEAMS; first < params.positions; first += params.groups * TEAMS) {
    let row = rowAt(first);
    let raw = rawLabel(termOf(row));
    let softmax = softmaxOf(row);
    let label = classify(raw);
    var share = 0.0;
    if (label < params.classes) { share = weight_or(label, 1.0); }
    let isSkipped = isZero(share);
    let skipped = select(0.0, nan(), label == FAULTY);

    // Only the lane that holds the label has its logit, and so its cost and its slope.
    let isLabelLane = myLane() == laneOf(row, label);
    var logit = 0.0;
    if (isLabelLane && !isSkipped) { logit = logitAt(row, label); }
    var cost = -share * logProbabilities(vec4(logit), softmax).x;
#if input_IN_PLACE
    storageBarrier();
#endif

    var uniformCost = 0.0;
    if (hasGrad || SMOOTHED) {
      let scale = share * scaleAt(termOf(row), by);
      let perExponential = scale / softmax.total;
      // 1 - p is the other classes' share of the total, which for a near-certain label must not be a difference.
      let shifted = logit - softmax.largest;
      var atLabel = -perExponential * select(softmax.others, softmax.total - exp(shifted), shifted < 0.0);
      let smoothing = scale * params.uniformShare;
      if (SMOOTHED) { atLabel += smoothing * f32(params.classes - 1u); }
      let isConstant = isSkipped | isZero(by);
      let slopes = Slopes(perExponential, smoothing, select(atLabel, skipped, isConstant), label, isLabelLane, isConstant);
      uniformCost = visitClasses(row, softmax, slopes);
    }
    if (hasGrad) { grad_finishRows(first); }
#if SMOOTHED
    cost = select(0.0, cost * params.targetFactor, params.targetFactor > 0.0);
    cost += teamSum(uniformCost) + params.uniformShare * f32(params.classes) * softmax.logTotal;
#endif
    if (isLabelLane) { emitLoss(row, select(cost, skipped, isSkipped)); }
  }
  publish(params.firstPartial + group, false);
}
