// A term's gradient scale. When the divisor is 0 every gradient is 0, whatever the data.
#param hostGradOutput f32
#param gradOutputStride u32
#include operand gradOutput
#include? divisor

#if !HAS_DIVISOR
fn divisor() -> f32 { return 1.0; }
#endif

fn scaleAt(term: u32, by: f32) -> f32 {
  return divide(gradOutput_or(term * params.gradOutputStride, params.hostGradOutput), by);
}
