#pragma once

// The logits' gradient is `boost` times too large as 16 bits hold it, and lacks the scale that all rows
// share.
struct HalfScales {
  float ofProducts, boost;
};
