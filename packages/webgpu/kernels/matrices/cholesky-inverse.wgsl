// X = L⁻¹, and then the lower blocks of XᴴX.
#include cholesky-inverse-steps
#include triangle-team

// One sweep. The member for block (i, j) holds in turn: L[i, j] until step j; what is left of the identity there,
// until step i solves for X[i, j]; and from then on its block of the result.
fn run(group: u32) {
  let member = memberOf(group);
  let i = member.major;
  let j = member.minor;
  let diagonals = 2u * member.team * blockCount();
  // At step k: row k of X up to slot k, and column k of -L after it, as adjoints, so that one product serves both.
  let current = diagonals + blockCount();
  var mine = Block();
  if (member.isLive) {
    mine = input_block(member.matrix, i, j, vec2(params.n));
    if (i == j) {
      shareBlock(diagonals + i, checked(mine, 4u * i, params.n));
      shareFailure(member);
      mine = identity();
    }
  }

  #loop k blockCount()
  workgroupBarrier();
  if (member.isLive && (i == k || j == k)) {
    if (i == k) { mine = solveLower(sharedBlock(diagonals + k), mine); } else { mine = negated(adjoint(mine)); }
    shareBlock(current + select(i, j, i == k), mine);
    mine = Block();
  }
  workgroupBarrier();
  if (member.isLive && j <= k) { mine = addProduct(mine, adjoint(sharedBlock(current + i)), sharedBlock(current + j)); }
  #end

  let failure = failureOf(member);
  if (i == j) { mine = hermitian(mine); }
  if (failure != 0u) { mine = filled(nanScalar()); }
  storeMatrices(group, member, mine);
  if (member.isLive && i == 0u) { report(member.matrix, failure); }
}
