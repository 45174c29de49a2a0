// Focal loss with a label for each row. With the sign turned at the label, every cell is a negative.
#include focal
#include label
// The most rows, after its first, that a quad reaches into.
#switch LATER_ROWS u32
#param rows u32
#param columns u32
#param hasZeroWeight bool
// From an invocation's quad to its next.
#param rowStep u32
#param columnStep u32

struct Cells {
  // The first cell's.
  row: u32,
  columns: vec4u,
  marks: vec4u,
  // The logits, with their signs turned.
  z: vec4f,
  balance: vec4f,
  scale: vec4f,
}

// `place` is the row and column of the quad's first cell.
fn cellsAt(quad: u32, place: vec2u) -> Cells {
  var columns = place.y + QUAD;
  var marks = vec4(labelAt(place.x));
  #unroll k LATER_ROWS
  let isLater = columns >= vec4(params.columns);
  marks = select(marks, vec4(labelAt(min(place.x + k + 1u, params.rows - 1u))), isLater);
  columns = select(columns, columns - params.columns, isLater);
  #end
  let isPositive = columns == marks;
  let sign = select(vec4(1.0), vec4(-1.0), isPositive);
  let balance = select(vec4(params.negativeWeight), vec4(params.positiveWeight), isPositive);
  return Cells(place.x, columns, marks, sign * input_quad(quad, params.size), balance, sign * scaleOf(quad));
}

// The cost of negatives whose logits are z, and its slope times `scale`.
fn asNegatives(z: vec4f, balance: vec4f, scale: vec4f) -> Focal {
  let tail = exp(-abs(z));
  let larger = 1.0 / (1.0 + tail);
  let isLow = z < vec4f();
  let miss = select(larger, tail * larger, isLow);
  let hit = select(tail * larger, larger, isLow);
  let wrong = params.targetFactor + params.uniformShare;
  let base = log1p(tail);
  let entropy = base + select(vec4(wrong), vec4(-params.uniformShare), isLow) * z;
#if FOCUS == steep
  let focus = steepFocus(abs(z), vec4f(!isLow), vec4f(isLow));
  let weighted = balance * focus.weight;
  let slope = weighted * (wrong * miss + focus.logSlope * entropy - hit * params.uniformShare);
#else
#if FOCUS == squared
  let weighted = balance * miss * miss;
#else
  let weighted = balance * focusOf(base - min(z, vec4f()));
#endif
  let slope = weighted * (wrong * miss + hit * (params.gamma * entropy - params.uniformShare));
#endif
  return Focal(weighted * entropy, slope * scale);
}

fn isHuge(cells: Cells) -> bool { return boundBits(cells.z) >= 0x70000000u; }

// Everything that needs a second look is behind this one test.
fn needsMending(cells: Cells) -> bool {
  let isPadding = cells.columns >= vec4(params.labelCount);
  return isHuge(cells) | any(cells.marks - FAULTY < vec4(2u)) | select(any(isPadding), isPadding.w, LATER_ROWS == 0u)
    | isEmptyMean | (params.hasZeroWeight != 0u);
}

fn mended(cells: Cells, given: Focal) -> Focal {
  var focal = given;
  if (isHuge(cells)) {
    let z = clamp(cells.z, vec4(-HUGE), vec4(HUGE));
    focal = asNegatives(z, cells.balance, cells.scale);
    // Beyond the clamp, the cost grows with the logit.
    focal.cost = select(focal.cost, unlessZero(focal.cost / z, cells.z), abs(z) >= vec4(HUGE));
  }
  let isFaulty = cells.marks == vec4(FAULTY);
  if (any(isFaulty)) {
    #unroll k LATER_ROWS
    let row = min(cells.row + k + 1u, params.rows - 1u);
    if (labelAt(row) == FAULTY) { firstFault = min(firstFault, row); }
    #end
    if (isFaulty.x) { firstFault = min(firstFault, cells.row); }
  }
  let isSkipped = (cells.marks == vec4(IGNORED)) | (cells.columns >= vec4(params.labelCount)) | isZero4(cells.balance);
  let isSpecial = isFaulty | isSkipped | isNan4(cells.z);
  let special = only(isFaulty | !isSkipped, vec4(nan()));
  let slope = select(select(focal.slope, special, isSpecial), only(isFaulty, special), isEmptyMean);
  return Focal(select(focal.cost, special, isSpecial), slope);
}

fn run(group: u32) {
  prepareScale();
  let stride = params.groups * THREADS;
  let first = group * THREADS + local;
  let steps = (quadCount() + stride - 1u - first) / stride;
  var place = vec2(4u * first / params.columns, 4u * first % params.columns);
  #loop step steps
  let quad = first + step * stride;
  let cells = cellsAt(quad, place);
  var focal = asNegatives(cells.z, cells.balance, cells.scale);
  if (needsMending(cells)) { focal = mended(cells, focal); }
  emit(quad, focal);
  // Stepping costs a quarter of what dividing does.
  let column = place.y + params.columnStep;
  place = vec2(place.x + params.rowStep + u32(column >= params.columns), min(column, column - params.columns));
  #end
  publish(group, false);
}
