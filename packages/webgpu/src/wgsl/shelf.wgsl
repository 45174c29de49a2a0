// SLOTS blocks that a workgroup shares. Rows are stored apart, so that neighbouring slots fall in different banks.
#include block

var<workgroup> shelf: array<Quad, 4u * SLOTS>;

fn shelve(slot: u32, block: Block) {
  #unroll r 4
  shelf[r * SLOTS + slot] = block[r];
  #end
}

fn shelved(slot: u32) -> Block {
  return Block(shelf[slot], shelf[SLOTS + slot], shelf[2u * SLOTS + slot], shelf[3u * SLOTS + slot]);
}
