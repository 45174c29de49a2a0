// A team merges the pieces of a row.
#include token-scores

fn scoresAt(part: u32) -> Scores {
  let floats = bitcast<vec4f>(vec4(parts[part], parts[part + 1u], parts[part + 2u], parts[part + 3u]));
  return Scores(floats.x, floats.y, floats.z, floats.w, parts[part + 4u]);
}

// The first leader after `before` of the lane's pieces, each of which has its own in order.
fn nextLeader(position: u32, before: vec2u) -> vec2u {
  var best = vec2u();
  for (var piece = myLane(); piece < params.pieces; piece += LANES) {
    for (var place = 0u; place < params.top; place++) {
      let at = partAt(position, piece) + SCORE_WORDS + 2u * place;
      let leader = vec2(parts[at], parts[at + 1u]);
      if (isGreater(before, leader)) {
        best = vec2u_combine(best, leader, BY_MAX);
        break;
      }
    }
  }
  return best;
}

fn run(group: u32) {
  let position = min(group * TEAMS + myTeam(), params.positions - 1u);
  let isWriter = (group * TEAMS + myTeam() < params.positions) & (myLane() == 0u);
  var peak = LOWEST;
  for (var piece = myLane(); piece < params.pieces; piece += LANES) { peak = max(peak, scoresAt(partAt(position, piece)).peak); }
  var sums = Scores(teamMax(peak), 0.0, 0.0, 0.0, 0u);
  for (var piece = myLane(); piece < params.pieces; piece += LANES) {
    let more = raised(scoresAt(partAt(position, piece)), sums.peak);
    sums = Scores(sums.peak, sums.ties + more.ties, sums.below + more.below, sums.depth + more.depth, sums.rank + more.rank);
  }
  let scores = teamScores(sums);
  if (isWriter) { deliverScores(position, scores); }

  var leader = vec2(NONE);
  var mine = leader;
  #loop place params.top
  if (all(mine == leader)) { mine = nextLeader(position, leader); }
  leader = teamLeader(mine);
  if (isWriter) { deliverLeader(position, scores, place, leader); }
  #end
}
