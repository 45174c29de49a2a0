// Each workgroup's part of the gradient by some of a kernel's parameters, and by the noise.
#include kernel-tree
#include team-reduction f32
#include sum
#read inverse f32
#read solved f32
#read scales f32
// [groups, parameters].
#write sums f32
// One a point, or one a workgroup.
#write gradNoise f32
#param isNoisePerPoint bool
#param firstParameter u32

const WINDOW = 32u;

// By the parameters' logarithms.
var<private> windowSums: array<f32, WINDOW>;

// Beside a factor of 0, a squared distance may have overflowed.
fn addTo(parameter: u32, left: vec4f, right: vec4f) {
  if (parameter - params.firstParameter < WINDOW) { windowSums[parameter - params.firstParameter] += sum4(unlessZero(left, right)); }
}

// Turns each node's value into its weight. A product multiplies each child's by the other's value.
fn spreadWeights(cells: Cells, weights: vec4f) {
  if (!IS_ONE_LEAF) { _ = evaluateTree(cells); }
  nodes[root()] = weights;
  for (var node = root(); node >= params.leaves; node--) {
    let join = joinAt(node);
    let left = nodes[join.y];
    nodes[join.y] = nodes[node] * select(vec4(1.0), nodes[join.z], join.x != 0u);
    nodes[join.z] = nodes[node] * select(vec4(1.0), left, join.x != 0u);
  }
}

fn contractLeaf(cells: Cells, leaf: Leaf, weights: vec4f) {
  let found = evaluate(cells, leaf);
  addTo(leaf.firstParameter, weights, found.value);
  if (leaf.kind == PERIODIC || leaf.kind == RATIONAL_QUADRATIC) { addTo(lastParameterOf(leaf), weights, found.byLast); }
  if (leaf.lengthscales == 1u) { addTo(lengthscaleOf(leaf, 0u), weights * found.slope, found.squares); }
  #loop axis select(0u, leaf.columns, leaf.lengthscales > 1u)
  var unused = vec4f();
  let u = partOf(cells, leaf, axis, &unused);
  addTo(lengthscaleOf(leaf, axis), weights * found.slope, u * u);
  #end
}

fn run(group: u32) {
  let n = params.rows;
  var trace = Sum();
  for (var task = group; task < params.batch * tilesOfOne(); task += params.groups) {
    let cells = cellsOf(task);
    if (!any(cells.isReal)) { continue; }
    let scale = scales[cells.matrix];
    var weights = vec4f();
    #unroll k 4
    if (cells.isReal[k]) {
      let line = cells.matrix * n + cells.rows[k];
      let entry = inverse[line * n + cells.column];
      let weight = scale * (entry - solved[line] * solved[cells.matrix * n + cells.column]);
      weights[k] = select(weight, select(0.0, nan(), isNan(entry)), isZero(scale));
      if (cells.rows[k] == cells.column) {
        weights[k] *= 0.5;
        trace = plus(trace, weights[k]);
        if (params.isNoisePerPoint != 0u) { gradNoise[line] = weights[k]; }
      }
    }
    #end
    spreadWeights(cells, weights);
    for (var node = 0u; node < select(params.leaves, 1u, IS_ONE_LEAF); node++) { contractLeaf(cells, leafAt(node), nodes[node]); }
  }
  for (var i = 0u; i < min(WINDOW, params.parameters - params.firstParameter); i++) {
    let parameter = params.firstParameter + i;
    let total = f32_teamReduce(windowSums[i], THREADS, 1u, BY_SUM);
    if (local == 0u) { sums[group * params.parameters + parameter] = total * reciprocalOf(parameter); }
  }
  let total = f32_teamReduce(trace.total, THREADS, 1u, BY_SUM);
  if (local == 0u && params.isNoisePerPoint == 0u) { gradNoise[group] = total; }
}
