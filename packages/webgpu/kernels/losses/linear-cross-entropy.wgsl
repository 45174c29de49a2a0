// Few classes and few features, in one pass over the rows. A team takes a row, and each of its lanes four features.
// A lane keeps their part of the projection, and of the projection's gradient, in registers.
#include teams
#include label
#include scale
#include partials
#include exponential
#include logarithm
#include tensor-in input
#include tensor-out grad
#switch CLASSES u32
// The projection, the bias and the classes' weights, one after the other.
#read layer f32
#param hasBias bool
#param hasWeight bool
// Each team's sums for the gradients of the projection and of the bias, laid out as in `layer`.
#write? sums f32
#if !HAS_DIVISOR
#write? loss f32
#endif
#param rows u32
#param features u32

alias Classes = array<f32, CLASSES>;

fn myFeatures() -> vec4u { return select(QUAD * LANES + myLane(), 4u * myLane() + QUAD, input_AS_QUADS); }
fn isFeature() -> vec4<bool> { return myFeatures() < vec4(params.features); }
fn offsetsIn(row: u32) -> vec4u { return row * params.features + min(myFeatures(), vec4(params.features - 1u)); }

fn fetchFeatures(row: u32) -> vec4f {
#if input_AS_QUADS
  return input_quad(offsetsIn(row).x / 4u, 0u);
#else
  return input_gather(offsetsIn(row));
#endif
}

// Turns the logits into their gradient, and gives the row's cost. It does what row-reduction.wgsl and
// cross-entropy.wgsl do, for a row that one lane holds.
fn scoreRow(logits: ptr<function, Classes>, label: u32, scale: f32) -> f32 {
  var largest = LOWEST;
  var atLabel = 0.0;
  #unroll c CLASSES
  largest = max(largest, (*logits)[c]);
  atLabel = select(atLabel, (*logits)[c], label == c);
  #end
  var total = 0.0;
  var below = 0.0;
  #unroll c CLASSES
  let shifted = (*logits)[c] - largest;
  (*logits)[c] = expOrNan(vec4(shifted)).x;
  total += (*logits)[c];
  below += (*logits)[c] * saturate(-2.0 * shifted);
  #end
  let others = select(nan(), select(total - 1.0, below, total < 1.5), isFinite(total) & !isZero(total));
  let shifted = opaque(atLabel - largest);
  let perExponential = scale / (1.0 + others);
  let labelSlope = -perExponential * select(others, total - exp(shifted), shifted < 0.0);
  #unroll c CLASSES
  (*logits)[c] = select((*logits)[c] * perExponential, labelSlope, label == c);
  #end
  return select(log1p(vec4(others)).x, log(total), isFinite(others) & (others > 1.0)) - shifted;
}

fn run(group: u32) {
  let by = divisor();
  let biasAt = CLASSES * params.features;
  var projection = array<vec4f, CLASSES>();
  // Only the first lane has the bias, so that the team's sum has it once.
  var bias = Classes();
  #unroll c CLASSES
  let at = offsetsIn(c);
  projection[c] = only(isFeature(), vec4(layer[at.x], layer[at.y], layer[at.z], layer[at.w]));
  if (params.hasBias != 0u && myLane() == 0u) { bias[c] = layer[biasAt + c]; }
  #end
  var projectionSums = array<vec4f, CLASSES>();
  var biasSums = Classes();

  let stride = params.groups * TEAMS;
  let team = group * TEAMS + myTeam();
  var next = fetchFeatures(min(team, params.rows - 1u));
  var nextLabel = rawLabel(min(team, params.rows - 1u));
  #loop step (params.rows + stride - 1u - group * TEAMS) / stride
  let isLive = team + step * stride < params.rows;
  let row = min(team + step * stride, params.rows - 1u);
  var x = only(isFeature(), next);
  let label = select(IGNORED, classify(nextLabel), isLive);
  next = fetchFeatures(min(row + stride, params.rows - 1u));
  nextLabel = rawLabel(min(row + stride, params.rows - 1u));

  var share = f32(label < CLASSES);
  if (params.hasWeight != 0u && label < CLASSES) { share = layer[biasAt + CLASSES + label]; }
  var slopes = Classes();
  #unroll c CLASSES
  slopes[c] = teamSum(dot(x, projection[c]) + bias[c]);
  #end
  let skipped = select(0.0, nan(), label == FAULTY);
  let cost = select(share * scoreRow(&slopes, label, share * scaleAt(row, by)), skipped, isZero(share));
  if (isLive && myLane() == 0u) {
#if HAS_DIVISOR
    lossSum = plus(lossSum, cost);
#else
    if (params.loss != ABSENT) { loss[row] = cost; }
#endif
  }

  if (isZero(share) | isZero(by)) {
    x = vec4f();
    #unroll c CLASSES
    slopes[c] = skipped;
    #end
  }
  if (params.sums != ABSENT) {
    #unroll c CLASSES
    projectionSums[c] += slopes[c] * x;
    biasSums[c] += slopes[c];
    #end
  }
  if (params.grad != ABSENT) {
    var gradient = vec4f();
    #unroll c CLASSES
    gradient += slopes[c] * projection[c];
    #end
#if grad_AS_QUADS
    if (isLive && isFeature().x) { grad_setQuad(offsetsIn(row).x / 4u, gradient, 0u); }
#else
    grad_scatter(offsetsIn(row), gradient, isFeature() & vec4(isLive));
#endif
  }
  #end

  if (params.sums != ABSENT) {
    let start = team * (biasAt + CLASSES);
    #unroll c CLASSES
    #unroll k 4
    if (isFeature()[k]) { sums[start + offsetsIn(c)[k]] = projectionSums[c][k]; }
    #end
    if (myLane() == 0u) { sums[start + biasAt + c] = biasSums[c]; }
    #end
  }
  publish(group, false);
}
