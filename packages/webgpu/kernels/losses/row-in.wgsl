// An operand whose rows are those of row.wgsl.
#include tensor-in $

fn $_slot(row: Row, slot: u32) -> vec4f {
#if $_IS_VECTORS
  return $_quad(row.start / 4u + within(slot, slot * LANES + myLane(), params.classes / 4u - 1u), 0u);
#elif ACCESS == pairs && $_IS_HALF
  let first = row.start / 2u + 2u * slot * LANES + myLane();
  let last = (row.start + params.classes - 1u) / 2u;
  return vec4($_widen($_load(within(slot, first, last))), $_widen($_load(within(slot, first + LANES, last))));
#else
  return $_gather(offsetsOf(row, slot));
#endif
}

// Slots past the row's end hold `filler`.
fn $_chunk(row: Row, chunk: u32, filler: f32) -> Held {
  var held = Held();
  #unroll k HELD
  held[k] = $_slot(row, chunk * HELD + k);
  #end
  if (isRagged(chunk)) {
    #unroll k HELD
    held[k] = select(vec4(filler), held[k], isClass(row, chunk * HELD + k));
    #end
  }
  return held;
}

fn $_class(row: Row, which: u32) -> f32 {
  let at = row.start + which * params.inner;
#if $_IS_VECTORS
  let quad = $_quad(at / 4u, 0u);
  let pair = select(quad.xy, quad.zw, (at & 2u) != 0u);
  return select(pair.x, pair.y, at % 2u == 1u);
#else
  return $_at(at);
#endif
}
