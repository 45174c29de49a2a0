// One exponential a cell. p and 1 - p are formed apart, and only positive terms are added, so the tails stay accurate.
#include flat-loss
#include logarithm
#param gamma f32
#param positiveWeight f32
#param negativeWeight f32
#param sharpness f32
#param spread f32

struct Focal { cost: vec4f, slope: vec4f }

// m^gamma, where -ln m is `surprise`.
fn focusOf(surprise: vec4f) -> vec4f { return exp(-params.gamma * min(surprise, vec4(-LOWEST))); }

// `size` times `factor`, which gives 0 even for an infinite logit.
fn unlessZero(factor: vec4f, size: vec4f) -> vec4f { return only(!isZero4(factor), factor * size); }

#if targets_ELEMENT
#include tensor-in targets

struct Cells { x: vec4f, t: vec4f }

fn fetch(quad: u32) -> Cells { return Cells(input_quad(quad, params.size), targets_quad(quad, params.size)); }

fn evaluate(quad: u32, cells: Cells) -> Focal {
  let t = cells.t;
  let u = 1.0 - t;
  let size = abs(cells.x);
  let isLow = cells.x < vec4f();
  let tail = exp(-size);
  let larger = 1.0 / (1.0 + tail);
  let p = select(larger, tail * larger, isLow);
  let q = select(tail * larger, larger, isLow);
  let positive = t * params.sharpness + params.spread;
  let negative = u * params.sharpness + params.spread;
  let base = log1p(tail);
  let entropy = base + unlessZero(select(negative, positive, isLow), size);
  let finiteEntropy = min(entropy, vec4(-LOWEST));
  let miss = t * q + u * p;
  let balance = t * params.positiveWeight + u * params.negativeWeight;
  let entropySlope = negative * p - positive * q;
#if SQUARED
  let cost = unlessZero(balance * miss * miss, entropy);
  let slope = balance * miss * (miss * entropySlope + 2.0 * (u - t) * (p * q * finiteEntropy));
#else
  // Where the target is 0 or 1 and the logit agrees, the miss can underflow while its power does not.
  let agrees = isZero4(select(u, t, isLow));
  let weighted = balance * focusOf(select(-logarithm(miss), size + base, agrees));
  let cost = unlessZero(weighted, entropy);
  let slope = weighted * (entropySlope + params.gamma * (u - t) * (select(p * q / miss, larger, agrees) * finiteEntropy));
#endif
  let isNan = isNan4(cells.x) | isNan4(t);
  let isSpecial = isNan | isZero4(balance);
  let special = only(!isZero4(balance), vec4(nan()));
  let scaled = only(vec4(!isEmptyMean), select(slope * scaleOf(quad), special, isSpecial));
  return Focal(select(cost, special, isSpecial), scaled);
}
#else
#include label
#param rows u32
#param columns u32
#param hasZeroWeight u32

struct Cells { x: vec4f, row: u32, labels: array<vec2u, ROWS_IN_QUAD> }

fn fetch(quad: u32) -> Cells {
  var cells = Cells();
  cells.x = input_quad(quad, params.size);
  cells.row = 4u * quad / params.columns;
  #unroll k ROWS_IN_QUAD
  cells.labels[k] = rawLabel(min(cells.row + k, params.rows - 1u));
  #end
  return cells;
}

fn evaluate(quad: u32, cells: Cells) -> Focal {
  var columns = 4u * quad - cells.row * params.columns + QUAD;
  var marks = vec4u();
  #unroll k ROWS_IN_QUAD
  let mark = classify(cells.labels[k]);
  if (mark == FAULTY) { firstFault = min(firstFault, min(cells.row + k, params.rows - 1u)); }
  let isLater = columns >= vec4(params.columns);
  marks = select(marks, vec4(mark), isLater | vec4(k == 0u));
  if (k > 0u) { columns = select(columns, columns - params.columns, isLater); }
  #end

  // With the sign turned at the label, every cell is a negative whose logit is z.
  let isPositive = columns == marks;
  let sign = select(vec4(1.0), vec4(-1.0), isPositive);
  let balance = select(vec4(params.negativeWeight), vec4(params.positiveWeight), isPositive);
  var z = sign * cells.x;
  // Everything that needs a second look is behind this one test.
  let isUnusual = (boundBits(z) >= 0x70000000u) | any(marks - FAULTY < vec4(2u)) | any(columns >= vec4(params.labelCount))
    | isEmptyMean | (params.hasZeroWeight != 0u);
  let given = z;
  if (isUnusual) { z = clamp(z, vec4(-1e30), vec4(1e30)); }

  let tail = exp(-abs(z));
  let larger = 1.0 / (1.0 + tail);
  let isLow = z < vec4f();
  let miss = select(larger, tail * larger, isLow);
  let hit = select(tail * larger, larger, isLow);
  let wrong = params.sharpness + params.spread;
  let base = log1p(tail);
  let entropy = base + select(vec4(wrong), vec4(-params.spread), isLow) * z;
#if SQUARED
  let weighted = balance * miss * miss;
#else
  let weighted = balance * focusOf(base - min(z, vec4f()));
#endif
  let slope = weighted * (wrong * miss + hit * (params.gamma * entropy - params.spread));
  var focal = Focal(weighted * entropy, sign * slope * scaleOf(quad));

  if (isUnusual) {
    let isFaulty = marks == vec4(FAULTY);
    let isSkipped = (marks == vec4(IGNORED)) | (columns >= vec4(params.labelCount)) | isZero4(balance);
    let isSpecial = isFaulty | isSkipped | isNan4(given);
    let special = only(isFaulty | !isSkipped, vec4(nan()));
    // Beyond the clamp, the cost grows with the logit.
    let cost = select(focal.cost, unlessZero(focal.cost / z, given), abs(z) >= vec4(1e30));
    focal = Focal(select(cost, special, isSpecial), select(focal.slope, special, isSpecial));
    if (isEmptyMean) { focal.slope = only(isFaulty, special); }
  }
  return focal;
}
#endif

fn run(group: u32) {
  prepareScale();
  let stride = params.groups * THREADS;
  var quad = group * THREADS + local;
  var next = fetch(min(quad, quadCount() - 1u));
  for (; quad < quadCount(); quad += stride) {
    // The next quad is on its way while this one is worked out.
    let cells = next;
    if (quad + stride < quadCount()) { next = fetch(quad + stride); }
    let focal = evaluate(quad, cells);
    emitLoss(quad, focal.cost);
    if (params.grad != ABSENT) { grad_setQuad(quad, focal.slope, params.size); }
  }
  publish(group, false);
}
