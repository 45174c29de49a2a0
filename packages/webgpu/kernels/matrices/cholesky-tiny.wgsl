// cholesky.wgsl for a matrix that one invocation can hold.
#include cholesky-steps
#include triangle-tiny

// Block (i, j) is kept at (j, i). Each takes its steps in turn, from the rows that are finished.
fn run(group: u32) {
  #unroll i BLOCKS
  #unroll j BLOCKS
  if (j >= i) {
    var block = loadedBlock(group, i, j);
    if (i == j) { block = jittered(block, N - 4u * i); }
    #unroll k BLOCKS
    if (k < i) { block = addProduct(block, negated(adjoint(blocks[blockIndex(i, k)])), blocks[blockIndex(j, k)]); }
    #end
    if (i == j) { block = factorCorner(block, 4u * i); } else { block = solveLower(adjoint(blocks[blockIndex(i, i)]), block); }
    blocks[blockIndex(j, i)] = block;
  }
  #end
  #end
  #unroll k TRIANGLE_BLOCKS
  blocks[k] = flipped(blocks[k]);
  #end
  storeMatrices(group);
}
