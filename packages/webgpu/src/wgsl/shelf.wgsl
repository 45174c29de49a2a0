// SLOTS blocks that a workgroup shares. Rows are stored apart, so that neighbouring slots fall in different banks.
#include block

var<workgroup> shelf: array<array<Quad, SLOTS>, 4>;

fn shelve(slot: u32, block: Block) {
  #unroll r 4
  shelf[r][slot] = block[r];
  #end
}

fn shelved(slot: u32) -> Block { return Block(shelf[0][slot], shelf[1][slot], shelf[2][slot], shelf[3][slot]); }

fn shelvedEntry(slot: u32, row: u32, column: u32) -> Scalar {
#if COMPLEX
  return vec2(shelf[row][slot][0][column], shelf[row][slot][1][column]);
#else
  return shelf[row][slot][column];
#endif
}
