// Cross-entropy with probabilities, or with smoothing and weights: a position costs -Σ share · log-probability, where
// a class's share is its weight times its smoothed target.
#include class-loss
#include dominant-sum
// Exactly one of these is given.
#include? row-in probabilities
#include? label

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
      if (isCertain) { foldInCertainClass(&shares, shareParts, softmax); }
      #unroll k HELD
      let slope = scale * (exp(logits[k] - softmax.largest) * perExponential - shares[k]);
      let isSkipped = vec4(isConstant) | (vec4(isZero(totalShare)) & (shares[k] == vec4f()));
      grad_setSlot(row, chunk * HELD + k, select(slope, vec4(skipped), isSkipped));
      #end
    }
    #end
    if (params.grad != ABSENT) { grad_finishRows(first); }
    let total = teamSum(cost.total);
    if (myLane() == 0u) { emitLoss(row, select(total, skipped, label >= params.classes)); }
  }
  publish(params.firstPartial + group, false);
}
