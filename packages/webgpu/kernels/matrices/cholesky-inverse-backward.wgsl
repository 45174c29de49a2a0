// The lower triangle of -L⁻ᵀ L⁻¹ (G + Gᵀ) L⁻ᵀ.
#include column-team

fn run(group: u32) {
  stageFactor(group);
  loadGradOutput(0u, false);
  for (var step = 0u; step < 2u; step++) {
    shareColumns();
    #unroll q QUADS
    x[q] = select(across(q), across(q) + x[q], step == 0u);
    #end
    solveForward();
  }
  solveAdjoint();
  storeNegatedTriangle();
}
