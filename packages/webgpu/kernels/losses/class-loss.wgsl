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

// One lane of the team calls it.
fn emitLoss(row: Row, cost: f32) {
  if (!row.isLive) { return; }
  if (params.loss != ABSENT) { loss[row.position] = cost; }
  lossSum = plus(lossSum, cost);
}
