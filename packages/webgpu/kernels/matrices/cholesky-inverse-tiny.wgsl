// cholesky-inverse.wgsl for a matrix that one invocation can hold.
#include cholesky-inverse-steps
#include triangle-tiny

fn run(group: u32) {
  #unroll i BLOCKS
  let corner = checked(loadedBlock(group, i, i), 4u * i, N);
  #unroll j BLOCKS
  if (j <= i) {
    var block = Block();
    if (i == j) { block = identity(); }
    #unroll k BLOCKS
    if (k >= j && k < i) { block = addProduct(block, negated(loadedBlock(group, i, k)), blocks[blockIndex(k, j)]); }
    #end
    blocks[blockIndex(i, j)] = solveLower(corner, block);
  }
  #end
  #end
  // In place: block (i, j) needs no row of X above i, and of row i only itself and the last.
  #unroll i BLOCKS
  #unroll j BLOCKS
  if (j <= i) {
    var block = Block();
    #unroll k BLOCKS
    if (k >= i) { block = addProduct(block, adjoint(blocks[blockIndex(k, i)]), blocks[blockIndex(k, j)]); }
    #end
    if (i == j) { block = hermitian(block); }
    blocks[blockIndex(i, j)] = block;
  }
  #end
  #end
  storeMatrices(group);
}
