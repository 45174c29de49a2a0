// Writes a value for each logit, which the including shader gives through `valuesOf(logits, softmax)`.
#include row-reduction
#include row-out out

fn run(group: u32) {
  for (var first = group * TEAMS; first < params.positions; first += params.groups * TEAMS) {
    let row = rowAt(first);
    let softmax = softmaxOf(row);
    // Backwards, from the chunk in registers to those most likely to have left the cache.
    #loop done CHUNKS
    let chunk = chunkCount() - 1u - done;
    if (done > 0u) { loadLogits(row, chunk); }
    #unroll k HELD
    out_setSlot(row, chunk * HELD + k, valuesOf(logits[k], softmax));
    #end
    #end
    out_finishRows(first);
  }
}
