// Interprets a Gaussian process's kernel, as `KernelTree` in core's plans lays it out. An invocation takes four cells:
// four points of `a`, each paired with one of `b`. A workgroup takes a tile of 32 × 32.
#include exponential
#include logarithm
#read structure u32
#read numbers f32
#param leaves u32
#param parameters u32
#read a f32
#if !IS_LOWER
#read b f32
#endif
// `b` is `a`, and only the tiles that touch the lower triangle count.
#switch IS_LOWER bool
#switch IS_ONE_LEAF bool
// For each of the two: where its first set starts, and from one set to the next.
#param sets array<vec4u, 1>
#param batch u32
#param rows u32
#param columns u32
#param features u32

const RBF = 0u;
const MATERN_12 = 1u;
const RATIONAL_QUADRATIC = 4u;
const PERIODIC = 5u;
const LINEAR = 6u;
const TILE = 32u;

struct Leaf { kind: u32, firstParameter: u32, lengthscales: u32, firstColumn: u32, columns: u32 }
// A cell past the edge repeats the last point.
struct Cells { matrix: u32, rows: vec4u, column: u32, isReal: vec4<bool>, ofRows: vec4u, ofColumn: u32 }
// `slope` is the derivative by -r² / 2, and `byLast` that by the logarithm of alpha or the period.
struct Evaluated { value: vec4f, slope: vec4f, squares: vec4f, byLast: vec4f }

var<private> nodes: array<vec4f, select(31u, 1u, IS_ONE_LEAF)>;

fn tilesAlong(length: u32) -> u32 { return (length + TILE - 1u) / TILE; }
fn tilesOfOne() -> u32 {
  let down = tilesAlong(params.rows);
  return select(down * tilesAlong(params.columns), down * (down + 1u) / 2u, IS_LOWER);
}

fn cellsOf(task: u32) -> Cells {
  let matrix = task / tilesOfOne();
  let tile = task % tilesOfOne();
#if IS_LOWER
  // The root is the band, or one more.
  var band = u32(sqrt(2.0 * f32(tile) + 0.25));
  band -= u32(band * (band + 1u) / 2u > tile);
  let across = tile - band * (band + 1u) / 2u;
#else
  let band = tile / tilesAlong(params.columns);
  let across = tile % tilesAlong(params.columns);
#endif
  let rows = TILE * band + local / TILE + QUAD * (TILE / 4u);
  let column = TILE * across + local % TILE;
  let isReal = (rows < vec4(params.rows)) & vec4(column < params.columns) & (vec4(!IS_LOWER) | (rows >= vec4(column)));
  let starts = params.sets[0].xz + matrix * params.sets[0].yw;
  let ofRows = starts.x + min(rows, vec4(params.rows - 1u)) * params.features;
  return Cells(matrix, rows, column, isReal, ofRows, starts.y + min(column, params.columns - 1u) * params.features);
}

fn leafAt(node: u32) -> Leaf {
  let at = 5u * node;
  return Leaf(structure[at], structure[at + 1u], structure[at + 2u], structure[at + 3u], structure[at + 4u]);
}
// Whether it is a product, and its two children.
fn joinAt(node: u32) -> vec3u {
  let at = 5u * params.leaves + 3u * (node - params.leaves);
  return vec3(structure[at], structure[at + 1u], structure[at + 2u]);
}
fn root() -> u32 { return select(2u * params.leaves - 2u, 0u, IS_ONE_LEAF); }
fn reciprocalOf(parameter: u32) -> f32 { return numbers[params.parameters + parameter]; }
fn lengthscaleOf(leaf: Leaf, axis: u32) -> u32 { return leaf.firstParameter + 1u + select(0u, axis, leaf.lengthscales > 1u); }
fn lastParameterOf(leaf: Leaf) -> u32 { return leaf.firstParameter + 1u + leaf.lengthscales; }

fn rowFeatures(cells: Cells, feature: u32) -> vec4f {
  let at = cells.ofRows + feature;
  return vec4(a[at.x], a[at.y], a[at.z], a[at.w]);
}
fn columnFeature(cells: Cells, feature: u32) -> f32 {
#if IS_LOWER
  return a[cells.ofColumn + feature];
#else
  return b[cells.ofColumn + feature];
#endif
}

// sin(πt) for |t| up to 1/2, by its series. WGSL's own sine is good to only 11 bits.
fn sineOfHalfTurns(t: vec4f) -> vec4f {
  let s = t * t;
  var p = s * 4.66302806e-4 - 7.37043095e-3;
  p = p * s + 8.21458866e-2;
  p = p * s - 0.599264529;
  p = p * s + 2.55016404;
  p = p * s - 5.16771278;
  return (p * s + 3.14159265) * t;
}

// An axis's part of r, up to its sign. A periodic leaf adds half of its square's derivative by -ln period to `byPeriod`.
fn partOf(cells: Cells, leaf: Leaf, axis: u32, byPeriod: ptr<function, vec4f>) -> vec4f {
  let feature = structure[leaf.firstColumn + axis];
  // The difference comes first, so that an offset that both points share costs no accuracy.
  let difference = opaque4(rowFeatures(cells, feature) - columnFeature(cells, feature));
  let scale = reciprocalOf(lengthscaleOf(leaf, axis));
  if (leaf.kind != PERIODIC) { return difference * scale; }
  let turns = opaque4(difference * reciprocalOf(lastParameterOf(leaf)));
  let rest = opaque4(turns - round(turns));
  let u = sineOfHalfTurns(rest) * scale;
  *byPeriod += u * sineOfHalfTurns(0.5 - abs(rest)) * turns * (3.14159265 * scale);
  return u;
}

fn evaluate(cells: Cells, leaf: Leaf) -> Evaluated {
  let variance = numbers[leaf.firstParameter];
  var sum = vec4f();
  var byLast = vec4f();
  if (leaf.lengthscales == 0u) {
    #loop axis select(0u, leaf.columns, leaf.kind == LINEAR)
    let feature = structure[leaf.firstColumn + axis];
    sum += rowFeatures(cells, feature) * columnFeature(cells, feature);
    #end
    return Evaluated(select(vec4(1.0), sum, leaf.kind == LINEAR) * variance, vec4f(), vec4f(), vec4f());
  }
  #loop axis leaf.columns
  let u = partOf(cells, leaf, axis, &byLast);
  sum += u * u;
  #end
  // Keeps a polynomial in the distance finite, so that the exponential can make it 0. NaN stays.
  let squares = select(min(sum, vec4(0x1p124f)), sum, isNan4(sum));
  if (leaf.kind == RBF || leaf.kind == PERIODIC) {
    let rate = select(1.0, 4.0, leaf.kind == PERIODIC);
    let value = expOrNan(squares * (-0.5 * rate)) * variance;
    return Evaluated(value, value * rate, squares, unlessZero(value * rate, byLast));
  }
  if (leaf.kind == RATIONAL_QUADRATIC) {
    let alpha = numbers[lastParameterOf(leaf)];
    let z = select(min(squares * (0.5 * reciprocalOf(lastParameterOf(leaf))), vec4(0x1p124f)), sum, isNan4(sum));
    let logs = select(log1p(z), logarithm(1.0 + z), magnitudeBits4(z) > vec4(0x3f800000u));
    let value = expOrNan(-alpha * logs) * variance;
    return Evaluated(value, value / (1.0 + z), squares, value * (z / (1.0 + z) - logs) * alpha);
  }
  // 2ν.
  let order = f32(2u * (leaf.kind - MATERN_12) + 1u);
  let s = select(sqrt(squares * order), squares, isZero4(squares) | isNan4(squares));
  let decay = expOrNan(-s) * variance;
  // Where points coincide, u² / s tends to 0.
  if (order == 1.0) { return Evaluated(decay, only(!isZero4(s), decay / s), squares, byLast); }
  if (order == 3.0) { return Evaluated((1.0 + s) * decay, 3.0 * decay, squares, byLast); }
  return Evaluated((1.0 + s + squares * (5.0 / 3.0)) * decay, (1.0 + s) * decay * (5.0 / 3.0), squares, byLast);
}

fn evaluateTree(cells: Cells) -> vec4f {
  for (var node = 0u; node < select(params.leaves, 1u, IS_ONE_LEAF); node++) { nodes[node] = evaluate(cells, leafAt(node)).value; }
  for (var node = params.leaves; node <= root(); node++) {
    let join = joinAt(node);
    nodes[node] = select(nodes[join.y] + nodes[join.z], nodes[join.y] * nodes[join.z], join.x != 0u);
  }
  return nodes[root()];
}
