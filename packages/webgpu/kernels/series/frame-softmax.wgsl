// For each frame: its greatest logit, Σ exp(logit - that), the logarithm of that sum, and the blank's logit.
#include row-reduction
#write summaries vec4f
#param blank u32

fn run(group: u32) {
  for (var first = group * TEAMS; first < params.positions; first += params.groups * TEAMS) {
    let row = rowAt(first);
    let softmax = softmaxOf(row);
    if (row.isLive && myLane() == 0u) {
      summaries[row.position] = vec4(softmax.largest, softmax.total, softmax.logTotal, input_class(row, params.blank));
    }
  }
}
