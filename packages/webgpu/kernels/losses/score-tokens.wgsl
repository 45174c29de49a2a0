// A team holds a piece of a row in registers. With several pieces a row, merge-token-scores.wgsl follows.
#include token-scores
#switch HELD u32

// Capped, once their keys have been seen.
var<private> logits: array<vec4f, HELD>;
// The lane's first two leaders. It seldom has more among the row's.
var<private> best: vec2u;
var<private> second: vec2u;

// The lane's first quad and class, which may have wrapped below 0, and the row's last quad.
struct Place { quad: u32, first: u32, last: u32 }

fn classesAt(place: Place, slot: u32) -> vec4u { return place.first + 4u * LANES * slot + QUAD; }

fn logitsAt(place: Place, slot: u32) -> vec4f {
  let loaded = input_quad(min(place.quad + slot * LANES, place.last), params.positions * params.classes);
  return select(vec4(-infinity()), loaded, classesAt(place, slot) < vec4(params.classes));
}

// As are the places outside the row. They reach no arithmetic, since WGSL need not honour an infinity.
fn isMasked(x: vec4f) -> vec4<bool> { return bitcast<vec4u>(x) == vec4(0xff800000u); }

fn consider(keys: vec4u, classes: vec4u) {
  #unroll j 4
  let leader = vec2(select(0u, keys[j], classes[j] < params.classes), ~classes[j]);
  second = select(select(second, leader, leader.x > second.x), best, leader.x > best.x);
  best = select(best, leader, leader.x > best.x);
  #end
}

fn findLeadersAfter(place: Place, before: vec2u) {
  best = vec2u();
  second = vec2u();
  #loop slot HELD
  let keys = keysOf(logitsAt(place, slot));
  let classes = classesAt(place, slot);
  let isAfter = (keys < vec4(before.x)) | ((keys == vec4(before.x)) & (~classes < vec4(before.y)));
  consider(select(vec4u(), keys, isAfter), classes);
  #end
}

fn laneScores(place: Place, limit: u32) -> Scores {
  var peaks = vec4(LOWEST);
  var counts = vec4u();
  #unroll k HELD
  let keys = keysOf(logits[k]);
  counts += vec4u(keys > vec4(limit));
  if (params.top > 0u) { consider(keys, classesAt(place, k)); }
  logits[k] = capped(logits[k]);
  // The key of -Infinity, and of NaN.
  peaks = max(peaks, select(logits[k], peaks, keys == vec4(0x007fffffu)));
  #end
  let peak = teamMax(max(max(peaks.x, peaks.y), max(peaks.z, peaks.w)));
  var sums = vec3f();
  #unroll k HELD
  let d = select(scaled(logits[k] - peak), vec4(VANISHING), isMasked(logits[k]));
  let shares = expOrNan(d);
  sums += vec3(sum4(only(isZero4(d), vec4(1.0))), sum4(only(!isZero4(d), shares)), -sum4(unlessZero(shares, d)));
  #end
  return Scores(peak, sums.x, sums.y, sums.z, counts.x + counts.y + counts.z + counts.w);
}

fn run(group: u32) {
  let unit = group * TEAMS + myTeam();
  let position = min(unit / params.pieces, params.positions - 1u);
  let isWriter = (unit / params.pieces < params.positions) & (myLane() == 0u);
  let piece = unit % params.pieces;
  let start = position * params.classes;
  let quad = start / 4u + piece * HELD * LANES + myLane();
  let mine = Place(quad, 4u * quad - start, (start + params.classes - 1u) / 4u);
  #unroll k HELD
  logits[k] = logitsAt(mine, k);
  #end
  let atLabel = labelLogit(position);
  let scores = teamScores(laneScores(mine, select(keysOf(vec4(atLabel)).x, NONE, isNan(atLabel))));
  let part = partAt(position, piece);
  if (isWriter && params.pieces == 1u) { deliverScores(position, scores); }
  if (isWriter && params.pieces > 1u) {
    let words = bitcast<vec4u>(vec4(scores.peak, scores.ties, scores.below, scores.depth));
    #unroll j 4
    parts[part + j] = words[j];
    #end
    parts[part + 4u] = scores.rank;
  }

  #loop place params.top
  let leader = teamLeader(best);
  if (all(best == leader)) {
    // With no second at hand, the two are one.
    if (all(best == second)) { findLeadersAfter(mine, leader); } else { best = second; }
  }
  if (isWriter && params.pieces == 1u) { deliverLeader(position, scores, place, leader); }
  if (isWriter && params.pieces > 1u) {
    parts[part + SCORE_WORDS + 2u * place] = leader.x;
    parts[part + SCORE_WORDS + 2u * place + 1u] = leader.y;
  }
  #end
}
