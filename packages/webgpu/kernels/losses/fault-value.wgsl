// Adds the bad value to a record that holds only its index: workgroups can agree on one word, but not on several.
#switch THREADS u32
#include operand suspects
#include fault-record suspects
#record faults u32
#param faultWord u32

fn run(group: u32) {
  let complement = faults[params.faultWord];
  if (complement != 0u) { recordFault(~complement); }
}
