// SLOTS blocks that a workgroup shares. Rows are stored apart, so that neighbouring slots fall in different banks.
#include block
#switch SLOTS u32

var<workgroup> sharedRows: array<array<Quad, SLOTS>, 4>;

fn shareBlock(slot: u32, block: Block) {
  #unroll r 4
  sharedRows[r][slot] = block[r];
  #end
}

fn sharedBlock(slot: u32) -> Block { return Block(sharedRows[0][slot], sharedRows[1][slot], sharedRows[2][slot], sharedRows[3][slot]); }

fn sharedEntry(slot: u32, row: u32, column: u32) -> Scalar {
#if COMPLEX
  return vec2(sharedRows[row][slot][0][column], sharedRows[row][slot][1][column]);
#else
  return sharedRows[row][slot][column];
#endif
}
