// What the two forms of cross-entropy share.
#include row-reduction
#include scale
#include partials
#include operand weight
#include row-out grad
#write? loss f32
// A smoothed target is target · targetFactor + uniformShare.
#param targetFactor f32
#param uniformShare f32
// For rows that are one chunk of many: where they start among the labels, the losses and the gradient's scales, and
// where their workgroups' records do.
#param firstTerm u32
#param firstPartial u32

fn termOf(row: Row) -> u32 { return params.firstTerm + row.position; }

// One lane of the team calls it.
fn emitLoss(row: Row, cost: f32) {
  if (!row.isLive) { return; }
  if (params.loss != ABSENT) { loss[termOf(row)] = cost; }
  lossSum = plus(lossSum, cost);
}
