// Labels of any integer dtype, compared as 64 bits.
#include operand labels
#switch HAS_BACKGROUND bool
#param labelCount u32
#param ignoreLow u32
#param ignoreHigh u32
#param backgroundLow u32
#param backgroundHigh u32

const IGNORED = NONE;
const FAULTY = NONE - 1u;
const BACKGROUND = NONE - 2u;

fn rawLabel(position: u32) -> vec2u { return labels_integer(position); }

// A class, or one of the three marks.
fn classify(label: vec2u) -> u32 {
  var result = select(FAULTY, label.x, (label.y == 0u) & (label.x < params.labelCount));
#if HAS_BACKGROUND
  result = select(result, BACKGROUND, all(label == vec2(params.backgroundLow, params.backgroundHigh)));
#endif
  return select(result, IGNORED, all(label == vec2(params.ignoreLow, params.ignoreHigh)));
}

fn labelAt(position: u32) -> u32 { return classify(rawLabel(position)); }
