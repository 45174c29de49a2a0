// A small operand that may be absent.
#read? $ u32
#include elements $

fn $_or(i: u32, otherwise: f32) -> f32 {
  if (params.$ == ABSENT) { return otherwise; }
  return $_at(i);
}
