#include tensor-out $

fn $_setSlot(row: Row, slot: u32, x: vec4f) {
  let keep = isClass(classesOf(row, slot)) & vec4(row.isLive);
#if ACCESS == quads
  if (keep.x) { $_setQuad(row.start / 4u + slot * LANES + myLane(), x, 0u); }
#elif ACCESS == pairs
  let first = row.start / 2u + 2u * slot * LANES + myLane();
  let words = packHalves($_narrow(x));
  $_setWord(first, words.x, keep.x, keep.y);
  $_setWord(first + LANES, words.y, keep.z, keep.w);
#else
  $_scatter(row.start + classesOf(row, slot) * select(params.inner, 1u, CONTIGUOUS), x, keep);
#endif
}
