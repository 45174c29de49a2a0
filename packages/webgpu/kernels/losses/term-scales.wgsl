// Each term's gradient scale, for a shader that has no bindings to spare. It is 0 where the divisor is.
#include scale
#write out f32
#param terms u32

fn run(group: u32) {
  let term = group * THREADS + local;
  let by = divisor();
  if (term < params.terms) { out[term] = select(scaleAt(term, by), 0.0, isZero(by)); }
}
