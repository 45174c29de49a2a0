// X = L⁻¹ and XᴴX in one sweep. The member for block (i, j) holds in turn: L[i, j] until step j; what is left of the
// identity there, until step i solves for X[i, j]; and from then on its block of the result.
#include triangle-team
#read factor
#write out
#include block-in factor
#include block-out out

// Exactly Hermitian, from the lower triangle.
fn hermitian(block: Block) -> Block {
  let mirrored = adjoint(block);
  var result = Block();
  #unroll r 4
  let diagonal = splat(fromReal(realPart(entry(block[r], r))));
  result[r] = pick(pick(block[r], mirrored[r], QUAD > vec4(r)), diagonal, QUAD == vec4(r));
  #end
  return result;
}

fn run(group: u32) {
  let member = memberOf(group);
  let i = member.major;
  let j = member.minor;
  let size = vec2(params.n);
  let diagonals = 2u * member.team * blockCount();
  // At step k: row k of X up to slot k, and column k of -L after it, as adjoints, so that one product serves both.
  let current = diagonals + blockCount();
  var mine = Block();
  if (member.isLive) {
    mine = factor_block(member.matrix, i, j, size);
    if (i == j) {
      mine = padded(mine, params.n - 4u * i);
      #unroll r 4
      if (!isUsable(entry(mine[r], r))) { fail(member, 4u * i + r + 1u); }
      #end
      shelve(diagonals + i, mine);
      mine = padded(Block(), 0u);
    }
  }

  for (var k = 0u; k < blockCount(); k++) {
    workgroupBarrier();
    if (member.isLive && (i == k || j == k)) {
      if (i == k) { mine = solveLower(shelved(diagonals + k), mine); } else { mine = negated(adjoint(mine)); }
      shelve(current + select(i, j, i == k), mine);
      mine = Block();
    }
    workgroupBarrier();
    if (member.isLive && j <= k) { mine = addProduct(mine, adjoint(shelved(current + i)), shelved(current + j)); }
  }

  if (!member.isLive) { return; }
  let place = failureOf(member);
  if (i == j) { mine = hermitian(mine); }
  if (place != 0u) { mine = filled(nanScalar()); }
  out_setBlock(member.matrix, i, j, size, mine);
  if (i != j) { out_setBlock(member.matrix, j, i, size, adjoint(mine)); }
  if (i == 0u) { report(member.matrix, place); }
}
