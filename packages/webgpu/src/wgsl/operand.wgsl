// A small operand that may be absent. Its dtype is a parameter, which spares pipelines.
#read $ u32
#include elements $

fn $_or(i: u32, otherwise: f32) -> f32 {
  if (params.$ == ABSENT) { return otherwise; }
  return $_real(i, params.$);
}
