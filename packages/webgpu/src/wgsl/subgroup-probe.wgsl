// Counts the invocations whose subgroup neighbours are their neighbours in the workgroup.
enable subgroups;

override SUBGROUP: u32;
@group(0) @binding(0) var<storage, read_write> inOrder: atomic<u32>;

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) local: u32, @builtin(subgroup_invocation_id) lane: u32) {
  let next = subgroupShuffleXor(local, 1u);
  let far = subgroupShuffleXor(local, SUBGROUP - 1u);
  if (lane % SUBGROUP == local % SUBGROUP && next == (local ^ 1u) && far == (local ^ (SUBGROUP - 1u))) {
    atomicAdd(&inOrder, 1u);
  }
}
