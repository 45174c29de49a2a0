// Cross-entropy with one label a position.
#include class-loss
#include label

fn run(group: u32) {
  let by = divisor();
  let hasGrad = params.grad != ABSENT;
  for (var first = group * TEAMS; first < params.positions; first += params.groups * TEAMS) {
    let row = rowAt(first);
    let raw = rawLabel(row.position);
    let softmax = softmaxOf(row);
    let label = classify(raw);
    var share = 0.0;
    if (label < params.classes) { share = weight_or(label, 1.0); }
    let isSkipped = isZero(share);
    let skipped = select(0.0, nan(), label == FAULTY);

    if (params.loss != ABSENT || params.partials != ABSENT) {
      // Loaded anew, which the cache makes cheaper than searching the registers.
      if (myLane() == 0u) {
        var cost = skipped;
        if (!isSkipped) { cost = -share * logProbabilities(vec4(input_class(row, label)), softmax).x; }
        emitLoss(row, cost);
      }
#if IN_PLACE
      storageBarrier();
#endif
    }
    if (!hasGrad) { continue; }

    let scale = share * scaleAt(row.position, by);
    let perExponential = scale / softmax.total;
    let isConstant = vec4(isSkipped | isZero(by));
    // Backwards, from the chunk in registers to those most likely to have left the cache.
    for (var done = 0u; done < chunkCount(); done++) {
      let chunk = chunkCount() - 1u - done;
      if (done > 0u) { loadLogits(row, chunk); }
      #unroll k HELD
      let slot = chunk * HELD + k;
      let atLabel = only(classesOf(row, slot) == vec4(label), vec4(scale));
      let slope = exp(logits[k] - softmax.largest) * perExponential - atLabel;
      grad_setSlot(row, slot, select(slope, vec4(skipped), isConstant));
      #end
    }
  }
  publish(group, false);
}
