// Each workgroup leaves its totals, for finish-loss.wgsl to combine in a fixed order.
#include totals
#write? partials vec4u

fn publish(group: u32, hasWeight: bool) {
  if (params.partials == ABSENT) { return; }
  let totals = combineGroup(hasWeight);
  if (local == 0u) { partials[group] = totals; }
}
