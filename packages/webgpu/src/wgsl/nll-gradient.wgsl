// The gradient of nllLoss at one position.
#include label
#include scale
#include operand weight

struct Slope { label: u32, atLabel: f32, elsewhere: f32 }

// It has no branch: with short rows, some invocation of every subgroup would take each.
fn slopeAt(position: u32, by: f32) -> Slope {
  let label = labelAt(position);
  let share = weight_or(min(label, params.labelCount - 1u), 1.0);
  let atLabel = select(-share * scaleAt(position, by), 0.0, isZero(share) | isZero(by));
  return Slope(label, atLabel, select(0.0, nan(), label == FAULTY));
}

// Indices that are not classes get anything.
fn gradientOf(slope: Slope, classes: vec4u) -> vec4f {
  return select(vec4(slope.elsewhere), vec4(slope.atLabel), classes == vec4(slope.label));
}
