// The gradient of nllLoss at one position.
#include label
#include scale
#include operand weight
// Given when no scan has looked for bad labels. fault-value.wgsl then completes the record.
#record? faults atomic<u32>
#param faultWord u32

struct Slope { label: u32, atLabel: f32, elsewhere: f32 }

fn slopeAt(position: u32, raw: vec2u, by: f32) -> Slope {
  let label = classify(raw);
  let share = weight_or(min(label, params.labelCount - 1u), 1.0);
  let atLabel = select(-share * scaleAt(position, by), 0.0, isZero(share) | isZero(by));
  return Slope(label, atLabel, select(0.0, nan(), label == FAULTY));
}

fn reportFault(position: u32) {
  if (params.faults != ABSENT) { atomicMax(&faults[params.faultWord], ~position); }
}
