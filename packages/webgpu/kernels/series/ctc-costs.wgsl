#include transcripts
#include partials
#read table u32
#read logProb f32
#write? loss f32
#param dividesByLength bool
#param zeroInfinity bool

fn run(group: u32) {
  for (var utterance = group * THREADS + local; utterance < params.batch; utterance += params.groups * THREADS) {
    let found = logProb_load(utterance);
    let length = max(table_load(headerAt(utterance) + 1u) * params.dividesByLength, 1u);
    var cost = select(0.0 - found / f32(length), fromBits(magnitudeBits(found)), !isFinite(found));
    if (params.zeroInfinity != 0u && magnitudeBits(found) == INFINITY_BITS) { cost = 0.0; }
    if (params.loss != ABSENT) { loss[utterance] = cost; }
    if (table_load(headerAt(utterance) + 2u) != 0u) { firstFault = min(firstFault, utterance); }
    lossSum = plus(lossSum, cost);
  }
  publish(group, false);
}
