// Writes the matrices of triangle-team.wgsl, from each member's lower block. The whole workgroup calls `storeMatrices`.
#switch STORE gathered spread direct

#if STORE == gathered
#include view out
#write out Scalar
#param nReciprocal u32
#param teamsPerTurn u32
#param matricesPerRound u32

// Unaligned blocks could only be written an element at a time, and each such write costs as much as a cache sector's.
// So teams take turns to share their blocks, and the workgroup writes those matrices in the order of memory.
fn storeMatrices(group: u32, member: Member, block: Block) {
  let n = params.n;
  let firstMatrix = group * params.teams;
  let teams = min(params.teams, params.batch - firstMatrix);
  for (var first = 0u; first < teams; first += params.teamsPerTurn) {
    workgroupBarrier();
    if (member.team - first < params.teamsPerTurn) { shareBlock(local - first * teamSize(), block); }
    workgroupBarrier();
    let count = min(params.teamsPerTurn, teams - first);
    // An invocation finds a place once, and writes it in every `matricesPerRound`th matrix.
    #loop round (params.matricesPerRound * n * n + THREADS - 1u - local) / THREADS
    let at = round * THREADS + local;
    let line = quotient(at, params.nReciprocal);
    let lead = quotient(line, params.nReciprocal);
    let stored = vec2(line - lead * n, at - line * n);
    let place = select(stored, stored.yx, out_isTransposed());
    let isAbove = place.x / 4u < place.y / 4u;
    let source = select(place, place.yx, isAbove);
    let blockAt = blockIndex(source.x / 4u, source.y / 4u);
    let start = out_index(firstMatrix + first, 0u, 0u) + stored.x * params.out_pitch + stored.y;
    #loop step THREADS
    let team = lead + step * params.matricesPerRound;
    if (team >= count) { break; }
    let x = sharedEntry(team * teamSize() + blockAt, source.x % 4u, source.y % 4u);
    out[start + team * params.out_batchStride] = select(x, mirrored(x), isAbove);
    #end
    #end
  }
}
#else
fn mirroredBlock(block: Block) -> Block {
  var across = flipped(block);
  #unroll r 4
  let row = across[r];
  across[r] = quadOf(mirrored(entry(row, 0u)), mirrored(entry(row, 1u)), mirrored(entry(row, 2u)), mirrored(entry(row, 3u)));
  #end
  return across;
}

#if STORE == spread
#include block-spread out

fn storeMatrices(group: u32, member: Member, block: Block) {
  let hasMirror = member.isLive && member.major != member.minor;
  out_spreadBlock(member.isLive, member.matrix, member.major, member.minor, vec2(params.n), block);
  out_spreadBlock(hasMirror, member.matrix, member.minor, member.major, vec2(params.n), mirroredBlock(block));
}
#else
#include block-out out

fn storeMatrices(group: u32, member: Member, block: Block) {
  if (!member.isLive) { return; }
  out_setBlock(member.matrix, member.major, member.minor, vec2(params.n), block);
  if (member.major == member.minor) { return; }
  out_setBlock(member.matrix, member.minor, member.major, vec2(params.n), mirroredBlock(block));
}
#endif
#endif
