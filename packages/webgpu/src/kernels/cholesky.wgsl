// A = UᴴU. Step k factors block (k, k), solves for the rest of block row k, and takes that row's products off the
// blocks below it. `out` is given transposed, which makes U's blocks its lower ones.
#param jitter f32

// One correction step makes the root of a square exact.
fn root(x: f32) -> f32 {
  let estimate = sqrt(x);
  return estimate + (x - estimate * estimate) * (0.5 / estimate);
}

// A diagonal block, of which `size` rows lie within the matrix.
fn jittered(block: Block, size: u32) -> Block {
  var rows = block;
  #unroll r 4
  rows[r] += pick(Quad(), splat(fromReal(params.jitter)), QUAD == vec4(r));
  #end
  return padded(rows, size);
}

fn factorCorner(block: Block, rowsBefore: u32) -> Block {
  var rows = block;
  #unroll k 4
  let pivot = realPart(entry(rows[k], k));
  failUnless(bitcast<u32>(pivot) - 0x800000u < 0x7f000000u, rowsBefore + k + 1u);
  let diagonal = fromReal(root(pivot));
  rows[k] = pick(pick(Quad(), splat(diagonal), QUAD == vec4(k)), divided(rows[k], diagonal), QUAD > vec4(k));
  #unroll r 4
  if (r > k) { rows[r] = addTimes(rows[r], -conj(entry(rows[k], r)), rows[k]); }
  #end
  #end
  return rows;
}

// A failed factor is NaN throughout, and no other holds one.
fn mirrored(x: Scalar) -> Scalar { return select(Scalar(), x, sizeBits(x) > INFINITY_BITS); }

#if N
#include triangle-solo

// Block (i, j) is at seat (j, i). Each takes its steps in turn, from the rows that are finished.
fn run(group: u32) {
  #unroll i BLOCKS
  #unroll j BLOCKS
  if (j >= i) {
    var block = loadedBlock(group, i, j);
    if (i == j) { block = jittered(block, N - 4u * i); }
    #unroll k BLOCKS
    if (k < i) { block = addProduct(block, negated(adjoint(blocks[seatOf(i, k)])), blocks[seatOf(j, k)]); }
    #end
    if (i == j) { block = factorCorner(block, 4u * i); } else { block = solveLower(adjoint(blocks[seatOf(i, i)]), block); }
    blocks[seatOf(j, i)] = block;
  }
  #end
  #end
  #unroll seat SEATS
  blocks[seat] = flipped(blocks[seat]);
  #end
  storeMatrices(group);
}
#else
#include triangle-team
#include triangle-out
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
    shelve(slots, mine);
  }
  workgroupBarrier();
  if (k + 1u == blockCount()) { break; }
  if (isInRow && !isDiagonal) {
    mine = solveLower(adjoint(shelved(slots)), mine);
    shelve(slots + member.major, mine);
  }
  workgroupBarrier();
  if (member.isLive && member.minor > k) {
    mine = addProduct(mine, negated(adjoint(shelved(slots + member.minor))), shelved(slots + member.major));
  }
  #end

  let place = failureOf(member);
  if (place != 0u) { mine = filled(nanScalar()); }
  storeMatrices(group, member, flipped(mine));
  if (!member.isLive || member.major != 0u) { return; }
  if (params.start == 0u || status[member.matrix] == 0u) { report(member.matrix, place); }
}
#endif
