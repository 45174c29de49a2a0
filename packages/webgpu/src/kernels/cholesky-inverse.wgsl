// X = L⁻¹, and then the lower blocks of XᴴX.

// A diagonal block of L, from row `rowsBefore` on, of a matrix of `n` rows.
fn checked(block: Block, rowsBefore: u32, n: u32) -> Block {
  let rows = padded(block, n - rowsBefore);
  #unroll r 4
  failUnless(isUsable(entry(rows[r], r)), rowsBefore + r + 1u);
  #end
  return rows;
}

fn identity() -> Block { return padded(Block(), 0u); }

// Exactly Hermitian, from the lower triangle.
fn hermitian(block: Block) -> Block {
  let across = adjoint(block);
  var result = Block();
  #unroll r 4
  let diagonal = splat(fromReal(realPart(entry(block[r], r))));
  result[r] = pick(pick(block[r], across[r], QUAD > vec4(r)), diagonal, QUAD == vec4(r));
  #end
  return result;
}

fn mirrored(x: Scalar) -> Scalar { return conj(x); }

#if N
#include triangle-solo

fn run(group: u32) {
  #unroll i BLOCKS
  let corner = checked(loadedBlock(group, i, i), 4u * i, N);
  #unroll j BLOCKS
  if (j <= i) {
    var block = Block();
    if (i == j) { block = identity(); }
    #unroll k BLOCKS
    if (k >= j && k < i) { block = addProduct(block, negated(loadedBlock(group, i, k)), blocks[seatOf(k, j)]); }
    #end
    blocks[seatOf(i, j)] = solveLower(corner, block);
  }
  #end
  #end
  // In place: block (i, j) needs no row of X above i, and of row i only itself and the last.
  #unroll i BLOCKS
  #unroll j BLOCKS
  if (j <= i) {
    var block = Block();
    #unroll k BLOCKS
    if (k >= i) { block = addProduct(block, adjoint(blocks[seatOf(k, i)]), blocks[seatOf(k, j)]); }
    #end
    if (i == j) { block = hermitian(block); }
    blocks[seatOf(i, j)] = block;
  }
  #end
  #end
  storeMatrices(group);
}
#else
#include triangle-team
#include triangle-out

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
      shelve(diagonals + i, checked(mine, 4u * i, params.n));
      shareFailure(member);
      mine = identity();
    }
  }

  #loop k blockCount()
  workgroupBarrier();
  if (member.isLive && (i == k || j == k)) {
    if (i == k) { mine = solveLower(shelved(diagonals + k), mine); } else { mine = negated(adjoint(mine)); }
    shelve(current + select(i, j, i == k), mine);
    mine = Block();
  }
  workgroupBarrier();
  if (member.isLive && j <= k) { mine = addProduct(mine, adjoint(shelved(current + i)), shelved(current + j)); }
  #end

  let place = failureOf(member);
  if (i == j) { mine = hermitian(mine); }
  if (place != 0u) { mine = filled(nanScalar()); }
  storeMatrices(group, member, mine);
  if (member.isLive && i == 0u) { report(member.matrix, place); }
}
#endif
