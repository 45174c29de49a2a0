// A = UᴴU. A member keeps block (minor, major). Step k factors block (k, k), solves for the rest of block row k,
// and takes that row's products off the blocks below it.
#include triangle-team
#read input
#write out
#include block-in input
#include block-out out
// The rows before this block, when it is a corner of a larger matrix.
#param start u32
#param jitter f32

// One correction step makes the root of a square exact.
fn root(x: f32) -> f32 {
  let estimate = sqrt(x);
  return estimate + (x - estimate * estimate) * (0.5 / estimate);
}

fn factorCorner(block: Block, member: Member) -> Block {
  var rows = block;
  #unroll k 4
  let pivot = realPart(entry(rows[k], k));
  if (bitcast<u32>(pivot) - 0x800000u >= 0x7f000000u) { fail(member, params.start + 4u * member.minor + k + 1u); }
  let diagonal = fromReal(root(pivot));
  rows[k] = pick(pick(Quad(), splat(diagonal), QUAD == vec4(k)), divided(rows[k], diagonal), QUAD > vec4(k));
  #unroll r 4
  if (r > k) { rows[r] = addTimes(rows[r], -conj(entry(rows[k], r)), rows[k]); }
  #end
  #end
  return rows;
}

fn run(group: u32) {
  let member = memberOf(group);
  let size = vec2(params.n);
  let slots = member.team * blockCount();
  let isDiagonal = member.minor == member.major;
  var mine = Block();
  if (member.isLive) { mine = input_block(member.matrix, member.minor, member.major, size); }
  if (isDiagonal) {
    #unroll r 4
    mine[r] += pick(Quad(), splat(fromReal(params.jitter)), QUAD == vec4(r));
    #end
    mine = padded(mine, params.n - 4u * member.minor);
  }

  for (var k = 0u; k < blockCount(); k++) {
    let isInRow = member.isLive && member.minor == k;
    if (isInRow && isDiagonal) {
      mine = factorCorner(mine, member);
      // Slot 0 is free, while slot k may still be read for the step before.
      shelve(slots, mine);
    }
    workgroupBarrier();
    if (isInRow && !isDiagonal) {
      mine = solveLower(adjoint(shelved(slots)), mine);
      shelve(slots + member.major, mine);
    }
    workgroupBarrier();
    if (member.isLive && member.minor > k) {
      mine = addProduct(mine, negated(adjoint(shelved(slots + member.minor))), shelved(slots + member.major));
    }
  }

  if (!member.isLive) { return; }
  let place = failureOf(member);
  var opposite = Block();
  if (place != 0u) {
    mine = filled(nanScalar());
    opposite = mine;
  }
  out_setBlock(member.matrix, member.minor, member.major, size, mine);
  if (!isDiagonal) { out_setBlock(member.matrix, member.major, member.minor, size, opposite); }
  if (member.major == 0u && (params.start == 0u || status[member.matrix] == 0u)) { report(member.matrix, place); }
}
