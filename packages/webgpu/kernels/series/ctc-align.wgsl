#include lattice
#write path i32
#write spans i32

// Keeps the likeliest path. Its logarithm is the sum of the two, of which the second gathers the rounding errors.
const SECOND_OF_ONE = 0.0;

// A tie goes to the first.
fn join(first: vec2f, second: vec2f) -> vec3f {
  return select(vec3(first, 0.0), vec3(second, 1.0), opaque(second.x - first.x) > opaque(first.y - second.y));
}

fn times(weight: vec2f, logFactor: f32) -> vec2f {
  // Neither is positive, so the lesser is the larger in magnitude.
  let x = bounded(logFactor);
  let total = opaque(weight.x + x);
  let error = max(weight.x, x) - opaque(total - min(weight.x, x));
  return select(vec2(NO_PATH, 0.0), vec2(total, weight.y + error), total > NO_PATH);
}

fn logOf(weight: vec2f) -> f32 { return weight.x + weight.y; }

fn noteOccupancy(s: Segment, step: u32, pair: u32, occupancy: vec2f) {
  // Every share is 0 or 1, so one state has all of the occupancy.
  let frame = params.firstStep + step;
  if (frame >= s.frames || all(occupancy == vec2f()) || !isFinite(logProb[s.utterance])) { return; }
  path[s.utterance * params.frames + frame] = i32(select(params.blank, classOf(s, pair), occupancy.y > 0.0));
  if (occupancy.y == 0.0) { return; }
  let span = 2u * (s.utterance * params.longest + pair);
  spans[span] = i32(frame);
  spans[span + 1u] = max(spans[span + 1u], i32(frame + 1u));
}
