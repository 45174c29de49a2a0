// A team works on one matrix, and each member keeps one block of its triangle in registers throughout.
#include triangle
#include shared-blocks
#include block-in input
#include triangle-out
#param n u32
#param teams u32
#param teamSizeReciprocal u32

struct Member {
  isLive: bool,
  matrix: u32,
  team: u32,
  // Block coordinates, with minor ≤ major.
  major: u32,
  minor: u32,
}

var<workgroup> failureComplements: array<atomic<u32>, SLOTS>;

fn blockCount() -> u32 { return (params.n + 3u) / 4u; }
fn teamSize() -> u32 { return blockIndex(blockCount(), 0u); }

// As `reciprocalOf` in triangle.ts describes. A GPU takes some fifteen instructions to divide.
fn quotient(x: u32, reciprocal: u32) -> u32 { return (x * reciprocal) >> 20u; }

fn memberOf(group: u32) -> Member {
  let team = quotient(local, params.teamSizeReciprocal);
  let rank = local - team * teamSize();
  // The 2 keeps the root clear of whole numbers, where its rounding would matter.
  let major = u32((sqrt(f32(8u * rank + 2u)) - 1.0) / 2.0);
  let matrix = group * params.teams + team;
  return Member(team < params.teams && matrix < params.batch, matrix, team, major, rank - blockIndex(major, 0u));
}

// The team learns of it at the next barrier.
fn shareFailure(member: Member) {
  if (firstFailure != NONE) { atomicMax(&failureComplements[member.team], ~firstFailure); }
}

// The least of the members' failures, or 0.
fn failureOf(member: Member) -> u32 {
  let complement = atomicLoad(&failureComplements[min(member.team, params.teams - 1u)]);
  return select(~complement, 0u, complement == 0u);
}
