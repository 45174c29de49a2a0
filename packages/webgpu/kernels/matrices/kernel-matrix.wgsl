#include kernel-tree
// Added to the diagonal.
#read? noise f32
#param noiseStride u32
#write out f32

fn run(group: u32) {
  let cells = cellsOf(group);
  if (!any(cells.isReal)) { return; }
  var values = evaluateTree(cells);
  #unroll k 4
  let line = cells.matrix * params.rows + cells.rows[k];
  if (params.noise != ABSENT && cells.isReal[k] && cells.rows[k] == cells.column) { values[k] += noise[line * params.noiseStride]; }
  if (cells.isReal[k]) { out[line * params.columns + cells.column] = values[k]; }
  #end
}
