// A = UᴴU. Step k factors block (k, k), solves for the rest of block row k, and takes that row's products off the
// blocks below it. `out` is given transposed, which makes U's blocks its lower ones.
#include cholesky-steps
#include triangle-team
// The rows before this block, when it is a corner of a larger matrix.
#param start u32

// A member keeps block (minor, major).
fn run(group: u32) {
  let member = memberOf(group);
  let slots = member.team * blockCount();
  let isDiagonal = member.minor == member.major;
  var mine = Block();
  if (member.isLive) { mine = input_block(member.matrix, member.minor, member.major, vec2(params.n)); }
  if (isDiagonal) { mine = jittered(mine, params.n - 4u * member.minor); }

  #loop k blockCount()
  let isInRow = member.isLive && member.minor == k;
  if (isInRow && isDiagonal) {
    mine = factorCorner(mine, params.start + 4u * k);
    shareFailure(member);
    // Slot 0 is free, while slot k may still be read for the step before.
    shareBlock(slots, mine);
  }
  workgroupBarrier();
  if (k + 1u == blockCount()) { break; }
  if (isInRow && !isDiagonal) {
    mine = solveLower(adjoint(sharedBlock(slots)), mine);
    shareBlock(slots + member.major, mine);
  }
  workgroupBarrier();
  if (member.isLive && member.minor > k) {
    mine = addProduct(mine, negated(adjoint(sharedBlock(slots + member.minor))), sharedBlock(slots + member.major));
  }
  #end

  let failure = failureOf(member);
  if (failure != 0u) { mine = filled(nanScalar()); }
  storeMatrices(group, member, flipped(mine));
  if (!member.isLive || member.major != 0u) { return; }
  if (params.start == 0u || status[member.matrix] == 0u) { report(member.matrix, failure); }
}
