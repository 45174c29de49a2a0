// L⁻ᵀ S L⁻¹, where S is half the lower triangle of Lᵀ G, mirrored.
#include column-team

fn run(group: u32) {
  stageFactor(group);
  loadGradOutput(lane(), params.upper != 0u);
  // Row c is the last to need x[c], so this works in place.
  #unroll c ORDER
  x[c / 4u][c % 4u] = sum4(productBelow(c) + only(QUAD >= vec4(c % 4u), factors[slotOf(c, c / 4u)] * x[c / 4u]));
  #end
  // S; then the transpose; then the symmetric part. A loop keeps the code short.
  for (var step = 0u; ; step++) {
    shareColumns();
    #unroll q QUADS
    let mirrored = across(q);
    let half = 0.5 * select(mirrored, x[q], rowsOf(q) >= vec4(lane()));
    x[q] = select(select(0.5 * (x[q] + mirrored), mirrored, step == 1u), half, step == 0u);
    #end
    if (step == 2u) { break; }
    solveAdjoint();
  }
  storeColumn();
}
