// A team holds a piece of a row in registers. With several pieces a row, merge-token-scores.wgsl follows.
#include token-scores
#switch HELD u32

var<private> logits: array<vec4f, HELD>;

// The lane's first leader after `before`. Its first element is of class `first`, which may have wrapped below 0.
fn nextLeader(first: u32, before: vec2u) -> vec2u {
  var best = vec2u();
  #unroll k HELD
  let keys = keysOf(logits[k]);
  #unroll j 4
  let which = first + 4u * LANES * k + j;
  let leader = vec2(keys[j], ~which);
  if ((which < params.classes) & isGreater(before, leader) & (leader.x > best.x)) { best = leader; }
  #end
  #end
  return best;
}

fn laneScores(limit: u32) -> Scores {
  var peaks = vec4(LOWEST);
  var counts = vec4u();
  var values = logits;
  #unroll k HELD
  counts += vec4u(keysOf(logits[k]) > vec4(limit));
  values[k] = capped(logits[k]);
  peaks = max(peaks, select(values[k], peaks, isNan4(values[k])));
  #end
  let peak = teamMax(max(max(peaks.x, peaks.y), max(peaks.z, peaks.w)));
  var ties = vec4f();
  var below = vec4f();
  var depth = vec4f();
  #unroll k HELD
  let d = scaled(values[k] - peak);
  let shares = expOrNan(d);
  ties += only(isZero4(d), vec4(1.0));
  below += only(!isZero4(d), shares);
  depth -= unlessZero(shares, d);
  #end
  return Scores(peak, sum4(ties), sum4(below), sum4(depth), counts.x + counts.y + counts.z + counts.w);
}

fn run(group: u32) {
  let unit = group * TEAMS + myTeam();
  let position = min(unit / params.pieces, params.positions - 1u);
  let isWriter = (unit / params.pieces < params.positions) & (myLane() == 0u);
  let piece = unit % params.pieces;
  let start = position * params.classes;
  let quad = start / 4u + piece * HELD * LANES + myLane();
  let first = 4u * quad - start;
  #unroll k HELD
  let loaded = input_quad(min(quad + k * LANES, (start + params.classes - 1u) / 4u), params.positions * params.classes);
  logits[k] = select(vec4(-infinity()), loaded, first + 4u * LANES * k + QUAD < vec4(params.classes));
  #end
  let atLabel = labelLogit(position);
  let scores = teamScores(laneScores(select(keysOf(vec4(atLabel)).x, NONE, isNan(atLabel))));
  let part = partAt(position, piece);
  if (isWriter && params.pieces == 1u) { deliverScores(position, scores); }
  if (isWriter && params.pieces > 1u) {
    let words = bitcast<vec4u>(vec4(scores.peak, scores.ties, scores.below, scores.depth));
    #unroll j 4
    parts[part + j] = words[j];
    #end
    parts[part + 4u] = scores.rank;
  }

  var leader = vec2(NONE);
  var mine = leader;
  #loop place params.top
  if (all(mine == leader)) { mine = nextLeader(first, leader); }
  leader = teamLeader(mine);
  if (isWriter && params.pieces == 1u) { deliverLeader(position, scores, place, leader); }
  if (isWriter && params.pieces > 1u) {
    parts[part + SCORE_WORDS + 2u * place] = leader.x;
    parts[part + SCORE_WORDS + 2u * place + 1u] = leader.y;
  }
  #end
}
