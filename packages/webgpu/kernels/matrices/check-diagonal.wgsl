#switch COMPLEX bool
#include scalar
#include matrix-fault
#read factor Scalar
#param batch u32
#param n u32
#param lanes u32

var<workgroup> complements: array<atomic<u32>, THREADS>;

fn run(group: u32) {
  let team = local / params.lanes;
  let lane = local % params.lanes;
  let matrix = group * (THREADS / params.lanes) + team;
  let n = select(0u, params.n, matrix < params.batch);
  for (var i = lane; i < n; i += params.lanes) {
    if (!isUsable(factor[(matrix * n + i) * n + i])) { atomicMax(&complements[team], ~failureAt(i + 1u, false)); }
  }
  workgroupBarrier();
  let complement = atomicLoad(&complements[team]);
  if (lane == 0u && n > 0u) { report(matrix, select(~complement, 0u, complement == 0u)); }
}
