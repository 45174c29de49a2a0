// Cross-entropy with probabilities, with smoothing and weights, or with adjustments: a position costs
// -Σ share · log-probability, where a class's share is its weight times its smoothed target.
#include class-loss
#include dominant-sum
// Exactly one of these is given.
#include? row-in probabilities
#include? label
// These count only with a logit scale.
#param zLoss f32
#param gamma f32

// What the focal factor multiplies a label's cost by, and its gradient.
fn focalFactors(row: Row, label: u32, softmax: Softmax) -> vec2f {
  if (params.gamma == 0.0 || label >= params.classes) { return vec2(1.0); }
  let logit = capped(vec4(input_class(row, label)));
  let cost = -logProbabilities(logit, softmax).x;
  let probability = exp(-cost);
  let isTop = logit.x == softmax.largest;
  let shortfall = select(1.0 - probability, softmax.others / softmax.total, isTop);
  if (isZero(shortfall) || isNan(softmax.total)) { return vec2(select(0.0, nan(), isNan(softmax.total))); }
  let factor = exp(params.gamma * log(shortfall));
  return factor * vec2(1.0, 1.0 + unlessZero(vec4(probability), vec4(cost)).x / shortfall * params.gamma);
}

fn sharesOf(row: Row, chunk: u32, label: u32) -> Held {
  var shares = Held();
  #unroll k HELD
  let classes = classesOf(row, chunk * HELD + k);
#if HAS_PROBABILITIES
  let given = probabilities_slot(row, chunk * HELD + k);
#else
  let given = only(classes == vec4(label), vec4(1.0));
#endif
  var smoothed = given * params.targetFactor + params.uniformShare;
  if (params.weight != ABSENT) {
    let at = min(classes, vec4(params.classes - 1u));
    let weights = bitcast<vec4f>(vec4(weight[at.x], weight[at.y], weight[at.z], weight[at.w]));
    smoothed = only(!isZero4(weights) & !isZero4(smoothed), weights * smoothed);
  }
  shares[k] = only(isClass(row, chunk * HELD + k) & vec4(label < params.classes), smoothed);
  #end
  return shares;
}

// A near-certain class's slope, p · Σ shares - share, is the other shares' sum less (1 - p) · Σ shares. This masks
// the class, and gives it the share for which the plain formula yields that.
fn foldInCertainClass(shares: ptr<function, Held>, parts: vec2f, softmax: Softmax) {
  let around = partsAround(parts, *shares);
  let shortfall = (parts.x + parts.y) * softmax.others / softmax.total;
  #unroll k HELD
  let isTop = logits[k] == vec4(softmax.largest);
  (*shares)[k] = select((*shares)[k], shortfall - sumWithout(around, (*shares)[k]), isTop);
  logits[k] = select(logits[k], vec4(-infinity()), isTop);
  #end
}

fn run(group: u32) {
  let by = divisor();
  for (var first = group * TEAMS; first < params.positions; first += params.groups * TEAMS) {
    let row = rowAt(first);
#if HAS_PROBABILITIES
    let label = 0u;
    let skipped = 0.0;
#else
    let label = labelAt(termOf(row));
    let skipped = select(0.0, nan(), label == FAULTY);
#endif
    var shares = Held();
    var shareSum = DominantSum();
    #loop chunk CHUNKS
    shares = sharesOf(row, chunk, label);
    shareSum = plusChunk(shareSum, shares);
    #end
    let softmax = softmaxOf(row);
    let shareParts = teamParts(shareSum);
    let totalShare = shareParts.x + shareParts.y;
    let scale = scaleAt(termOf(row), by);
    let perExponential = totalShare / softmax.total;
    let isConstant = (label >= params.classes) | isZero(by);
    let isCertain = softmax.isTopLane & (softmax.others < 0.25);
#if HAS_LOGIT_SCALE
    let focal = focalFactors(row, label, softmax);
    let logSumExp = scaled(vec4(softmax.largest)).x + softmax.logTotal;
    // The z-loss adds this much of the softmax to the gradient.
    let zMass = select(2.0 * params.zLoss * logSumExp, 0.0, params.zLoss == 0.0);
#if input_IN_PLACE
    storageBarrier();
#endif
#endif

    var cost = Sum();
    #loop done CHUNKS
    let chunk = chunkCount() - 1u - done;
    if (done > 0u) {
      loadLogits(row, chunk);
      shares = sharesOf(row, chunk, label);
    }
    var terms = vec4f();
    #unroll k HELD
    terms -= unlessZero(shares[k], logProbabilities(logits[k], softmax));
    #end
    cost = plus(cost, sum4(terms));
    if (params.grad != ABSENT) {
      let unfolded = logits;
      if (isCertain) { foldInCertainClass(&shares, shareParts, softmax); }
      #unroll k HELD
      var slope = exp(scaled(logits[k] - softmax.largest)) * perExponential - shares[k];
      var isSkipped = vec4(isZero(totalShare)) & (shares[k] == vec4f());
#if HAS_LOGIT_SCALE
      let ofZLoss = unlessZero(vec4(zMass), exp(scaled(unfolded[k] - softmax.largest)) / softmax.total);
      slope = uncapped(scaled(only(!isSkipped, focal.y * slope) + ofZLoss), unfolded[k]);
      isSkipped &= vec4(isZero(zMass));
#endif
      isSkipped |= vec4(isConstant);
      grad_setSlot(row, chunk * HELD + k, select(scale * slope, vec4(skipped), isSkipped));
      #end
    }
    #end
    if (params.grad != ABSENT) { grad_finishRows(first); }
    var total = teamSum(cost.total);
#if HAS_LOGIT_SCALE
    total = unlessZero(vec4(total), vec4(focal.x)).x + unlessZero(vec4(zMass), vec4(0.5 * logSumExp)).x;
#endif
    if (myLane() == 0u) { emitLoss(row, select(total, skipped, label >= params.classes)); }
  }
  publish(params.firstPartial + group, false);
}
