// What cholesky-inverse.wgsl and cholesky-inverse-tiny.wgsl do to single blocks.

// A diagonal block of L, from row `rowsBefore` on, of a matrix of `n` rows.
fn checked(block: Block, rowsBefore: u32, n: u32) -> Block {
  let rows = padded(block, n - rowsBefore);
  #unroll r 4
  failUnless(isUsable(entry(rows[r], r)), failureAt(rowsBefore + r + 1u, false));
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
