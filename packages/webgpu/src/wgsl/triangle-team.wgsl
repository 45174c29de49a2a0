// A team works on one matrix, and each member keeps one block of its triangle in registers throughout.
#include shelf
#include matrix-fault
#param batch u32
#param n u32
#param teams u32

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

fn memberOf(group: u32) -> Member {
  let teamSize = blockCount() * (blockCount() + 1u) / 2u;
  let team = local / teamSize;
  let seat = local - team * teamSize;
  // The 2 keeps the root clear of whole numbers, where its rounding would matter.
  let major = u32((sqrt(f32(8u * seat + 2u)) - 1.0) / 2.0);
  let matrix = group * params.teams + team;
  return Member(team < params.teams && matrix < params.batch, matrix, team, major, seat - major * (major + 1u) / 2u);
}

// `place` counts from 1. The least one is kept.
fn fail(member: Member, place: u32) { atomicMax(&failureComplements[member.team], ~place); }

fn failureOf(member: Member) -> u32 {
  let complement = atomicLoad(&failureComplements[member.team]);
  return select(~complement, 0u, complement == 0u);
}
