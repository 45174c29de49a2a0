// Reports the series that failed, and adds up the costs.
#include matrix-fault
#include partials
#read results u32
#write? loss f32
#param count u32

fn run(group: u32) {
  for (var series = group * THREADS + local; series < params.count; series += params.groups * THREADS) {
    let cost = bitcast<f32>(results_load(2u * series));
    let failure = results_load(2u * series + 1u);
    report(series, failure);
    if (params.loss != ABSENT) { loss[series] = cost; }
    if (failure != 0u) { firstFault = min(firstFault, series); }
    lossSum = plus(lossSum, cost);
  }
  publish(group, false);
}
