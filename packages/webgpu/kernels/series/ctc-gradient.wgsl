// A team takes a frame, whose gradient is its softmax less the occupancy of each class's states.
#include transcripts
#include teams
#include tensor-in input
#include tensor-out grad
#read table u32
#read summaries vec4f
#read logProb f32
#read scales f32
// [batch, steps, pairs] of a blank's occupancy and a label's. The first `count` steps are frames.
#read occupancy vec2f
#param firstStep u32
#param steps u32
#param count u32
#param dividesByLength bool

fn occupancyOf(utterance: u32, row: u32, which: u32) -> f32 {
  var sum = 0.0;
  let run = runsAt(utterance) + 2u * which;
  for (var slot = table_load(run); slot < table_load(run + 1u); slot++) {
    sum += occupancy_load(row + table_load(orderAt(utterance) + slot)).y;
  }
  return sum;
}

fn run(group: u32) {
  let task = min(group * TEAMS + myTeam(), params.batch * params.count - 1u);
  let isReal = task == group * TEAMS + myTeam();
  let utterance = task / params.count;
  let step = task % params.count;
  let frame = utterance * params.frames + params.firstStep + step;
  let length = table_load(headerAt(utterance) + 1u);
  let scale = scales_load(utterance) / f32(max(length * params.dividesByLength, 1u));
  let isLive = params.firstStep + step < table_load(headerAt(utterance)) && !isZero(scale);
  let isScored = isLive && isFinite(logProb_load(utterance));
  let isSpoiled = table_load(headerAt(utterance) + 2u) != 0u || (isLive && isNan(logProb_load(utterance)));

  let row = (utterance * params.steps + step) * params.pairs;
  var sums = vec2f();
  for (var pair = myLane(); isScored && pair <= length; pair += LANES) { sums += occupancy_load(row + pair); }
  // The occupancy adds up to 1 but for rounding.
  sums = teamSums(sums);
  let summary = summaries_load(frame);
  for (var first = 0u; first < params.classCount; first += 4u * LANES) {
    let wanted = first + QUAD * LANES + myLane();
    let classes = min(wanted, vec4(params.classCount - 1u));
    let at = frame * params.classCount + classes;
    var slopes = vec4(select(0.0, nan(), isSpoiled));
    if (isScored) {
      var occupied = only(classes == vec4(params.blank), vec4(sums.x));
      #unroll k 4
      if (wanted[k] == classes[k]) { occupied[k] += occupancyOf(utterance, row, classes[k]); }
      #end
      slopes = scale * (exp(input_gather(at) - summary.x) / summary.y - occupied / (sums.x + sums.y));
    }
    grad_scatter(at, slopes, (wanted == classes) & vec4(isReal));
  }
}
