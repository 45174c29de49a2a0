// Cross-entropy with one label a position. It is SMOOTHED only without weights.
#include class-loss
#include label
#switch SMOOTHED bool

// `amount` at the label's place in a slot, and 0 elsewhere.
fn atLabel(row: Row, slot: u32, label: u32, amount: f32) -> vec4f {
#if ACCESS == quads
  // The second factor is the same for every slot.
  return f32(slot * LANES + myLane() == label / 4u) * only(QUAD == vec4(label % 4u), vec4(amount));
#else
  return only(classesOf(row, slot) == vec4(label), vec4(amount));
#endif
}

fn logitAt(row: Row, label: u32) -> f32 {
#if FEW_CLASSES && ACCESS == elements
  return select(select(logits[0].x, logits[0].y, label == 1u), logits[0].z, label == 2u);
#else
  // Loaded anew, which the cache makes cheaper than searching the registers.
  return input_class(row, label);
#endif
}

fn run(group: u32) {
  let by = divisor();
  // WGSL does not promise that this is 1.
  let expOfZero = exp(opaque(0.0));
  let hasGrad = params.grad != ABSENT;
  let hasLoss = params.loss != ABSENT || params.partials != ABSENT;
  for (var first = group * TEAMS; first < params.positions; first += params.groups * TEAMS) {
    let row = rowAt(first);
    let raw = rawLabel(row.position);
    let softmax = softmaxOf(row);
    let label = classify(raw);
    var share = 0.0;
    if (label < params.classes) { share = weight_or(label, 1.0); }
    let isSkipped = isZero(share);
    let skipped = select(0.0, nan(), label == FAULTY);

    var cost = 0.0;
    if (hasLoss && myLane() == 0u && !isSkipped && params.targetFactor > 0.0) {
      cost = -share * params.targetFactor * logProbabilities(vec4(logitAt(row, label)), softmax).x;
    }
#if input_IN_PLACE
    storageBarrier();
#endif

    let isConstant = isSkipped | isZero(by);
    let scale = select(share * scaleAt(row.position, by), 0.0, isConstant);
    let perExponential = select(scale / softmax.total, skipped, isConstant);
    let largest = select(softmax.largest, 0.0, isConstant);
    // At the label, p - 1 is taken as (exp - 1) / total - others / total, of which a top class has only the second.
    var labelShortfall = select(softmax.others * perExponential, 0.0, isConstant);
#if SMOOTHED
    labelShortfall -= scale * params.uniformShare * f32(params.classes - 1u);
#endif
    var uniformCost = Sum();
    if (hasGrad || SMOOTHED) {
      // Backwards, from the chunk in registers to those most likely to have left the cache.
      #loop done CHUNKS
      let chunk = chunkCount() - 1u - done;
      if (done > 0u) { loadLogits(row, chunk); }
      if (isConstant) { logits = Held(); }
      var terms = vec4f();
      #unroll k HELD
      let slot = chunk * HELD + k;
      let shifted = logits[k] - largest;
      let excess = exp(shifted) - atLabel(row, slot, label, expOfZero);
      var slope = excess * perExponential - atLabel(row, slot, label, labelShortfall);
#if SMOOTHED
      slope -= scale * params.uniformShare * (1.0 - atLabel(row, slot, label, 1.0));
      terms -= params.uniformShare * only(isClass(row, slot), shifted);
      if (hasGrad) { grad_setSlot(row, slot, slope); }
#else
      grad_setSlot(row, slot, slope);
#endif
      #end
      uniformCost = plus(uniformCost, sum4(terms));
      #end
    }
    if (hasGrad) { grad_finishRows(first); }
#if SMOOTHED
    cost += teamSum(uniformCost.total) + params.uniformShare * f32(params.classes) * softmax.logTotal;
#endif
    if (myLane() == 0u) { emitLoss(row, select(cost, skipped, isSkipped)); }
  }
  publish(group, false);
}
