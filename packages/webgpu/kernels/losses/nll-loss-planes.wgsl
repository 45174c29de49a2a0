// The gradient where classes are strided: an invocation looks at one label, and writes many classes for it.
#include row
#include row-out grad
#include nll-gradient

fn run(group: u32) {
  let by = divisor();
  for (var first = group * TEAMS; first < params.positions; first += params.groups * TEAMS) {
    let row = rowAt(first);
    let slope = slopeAt(row.position, rawLabel(row.position), by);
    if (slope.label == FAULTY) { reportFault(row.position); }
    #loop chunk CHUNKS
    #unroll k HELD
    let slot = chunk * HELD + k;
    grad_setSlot(row, slot, select(vec4(slope.elsewhere), vec4(slope.atLabel), classesOf(row, slot) == vec4(slope.label)));
    #end
    #end
  }
}
