// What scoreTokens knows of some logits of a row, and how a team merges and delivers that.
#include teams
#include team-reduction vec2u
#include logarithm
#include logit-scale
#include tokens
#include tensor-in input
#read? labels i32
#write? logProb f32
#write? rank i32
#write entropy f32
#write? topLogProbs f32
#write? topIndices i32
// For each piece of a row, its Scores and then its leaders.
#update? parts u32
#param positions u32
#param classes u32
#param top u32
#param pieces u32

var<workgroup> vec2u_exchange: array<vec2u, THREADS>;

// With d = (logit - peak) · rate: Σ exp(d) where d is 0 and where it is not, and Σ -d · exp(d).
struct Scores { peak: f32, ties: f32, below: f32, depth: f32, rank: u32 }
const SCORE_WORDS = 5u;

fn partAt(position: u32, piece: u32) -> u32 { return (position * params.pieces + piece) * (SCORE_WORDS + 2u * params.top); }

// Keys order as the logits do, where NaN counts as -Infinity. A leader is a key and the complement of its class.
fn keysOf(x: vec4f) -> vec4u {
  let bits = select(select(bitcast<vec4u>(x), vec4u(), isZero4(x)), vec4(0xff800000u), isNan4(x));
  return select(bits | vec4(0x80000000u), ~bits, bits >= vec4(0x80000000u));
}
fn logitOf(key: u32) -> f32 { return fromBits(select(~key, key & 0x7fffffffu, key >= 0x80000000u)); }

fn labelOf(position: u32) -> i32 {
  if (params.labels == ABSENT) { return 0; }
  return labels_load(position);
}

fn labelLogit(position: u32) -> f32 {
  let at = position * params.classes + u32(max(labelOf(position), 0));
  return input_quad(at / 4u, params.positions * params.classes)[at % 4u];
}

fn raised(scores: Scores, peak: f32) -> Scores {
  if (scores.peak == peak) { return scores; }
  let d = max(scaled(vec4(scores.peak - peak)).x, LOWEST);
  let below = (scores.ties + scores.below) * exp(d);
  return Scores(peak, 0.0, below, scores.depth * exp(d) - below * d, scores.rank);
}

// The lanes' scores have one peak.
fn teamScores(mine: Scores) -> Scores {
  let sums = teamSums(vec2(mine.ties, mine.below));
  // Each half of a count is exact as a float.
  let counts = vec2u(teamSums(vec2f(vec2(mine.rank & 0xffffu, mine.rank >> 16u))));
  return Scores(mine.peak, sums.x, sums.y, teamSum(mine.depth), counts.x + (counts.y << 16u));
}

fn teamLeader(mine: vec2u) -> vec2u { return vec2u_teamReduce(mine, LANES, STRIDE, BY_MAX); }

fn logTotalOf(scores: Scores) -> f32 {
  let excess = opaque(scores.ties - 1.0) + scores.below;
  if (!isFinite(scores.below) || !isFinite(scores.peak) || scores.ties == 0.0) { return nan(); }
  return select(log1p(vec4(excess)).x, log(1.0 + excess), excess > 1.0);
}

fn ifScored(position: u32, value: f32) -> f32 {
  return select(select(0.0, nan(), labelOf(position) == FAULTY_TOKEN), value, labelOf(position) >= 0);
}

fn logProbOf(position: u32, scores: Scores, logit: f32) -> f32 {
  return ifScored(position, scaled(capped(vec4(logit)) - scores.peak).x - logTotalOf(scores));
}

fn deliverScores(position: u32, scores: Scores) {
  entropy[position] = ifScored(position, logTotalOf(scores) + scores.depth / (scores.ties + scores.below));
  if (params.rank == ABSENT) { return; }
  logProb[position] = logProbOf(position, scores, labelLogit(position));
  rank[position] = select(-1, i32(scores.rank), labelOf(position) >= 0);
}

fn deliverLeader(position: u32, scores: Scores, place: u32, leader: vec2u) {
  topLogProbs[position * params.top + place] = logProbOf(position, scores, logitOf(leader.x));
  topIndices[position * params.top + place] = select(-1, i32(~leader.y), labelOf(position) >= 0);
}
