// The whole workgroup sets its rows' slots, and then calls $_finishRows.
#include tensor-out $

#if STAGED
// Short rows that are not aligned would each write parts of cache sectors. Together they make one aligned run.
var<workgroup> staged: array<f32, 4u * HELD * THREADS>;

fn $_setSlot(row: Row, slot: u32, x: vec4f) {
  let at = myTeam() * params.classes + classesOf(row, slot);
  let keep = isClass(row, slot);
  #unroll k 4
  if (keep[k]) { staged[at[k]] = x[k]; }
  #end
}

// Replaces a value that this lane has set.
fn $_setClass(row: Row, which: u32, x: f32) { staged[myTeam() * params.classes + which] = x; }

fn $_finishRows(first: u32) {
  let start = first * params.classes;
  let count = min(TEAMS, params.positions - first) * params.classes;
  workgroupBarrier();
  #unroll k HELD
#if $_IS_HALF
  let at = 4u * THREADS * k + 2u * local + vec4(0u, 1u, 2u * THREADS, 2u * THREADS + 1u);
  let keep = at < vec4(count);
  let words = $_narrow(only(keep, vec4(staged[at.x], staged[at.y], staged[at.z], staged[at.w])));
  $_setWord((start + at.x) / 2u, words.x, keep.x, keep.y);
  $_setWord((start + at.z) / 2u, words.y, keep.z, keep.w);
#else
  let at = (4u * k + QUAD) * THREADS + local;
  $_scatter(start + at, vec4(staged[at.x], staged[at.y], staged[at.z], staged[at.w]), at < vec4(count));
#endif
  #end
  workgroupBarrier();
}
#else
fn $_setSlot(row: Row, slot: u32, x: vec4f) {
  let keep = isClass(row, slot) & vec4(row.isLive);
  let at = row.start + classesOf(row, slot) * select(params.inner, 1u, CONTIGUOUS);
#if ACCESS == quads
  if (keep.x) { $_setQuad(row.start / 4u + slot * LANES + myLane(), x, 0u); }
#elif ACCESS == pairs && $_IS_HALF
  let words = $_narrow(x);
  let first = row.start / 2u + 2u * slot * LANES + myLane();
  $_setWord(first, words.x, keep.x, keep.y);
  $_setWord(first + LANES, words.y, keep.z, keep.w);
#elif PAIRED && $_IS_HALF
  // Two neighbours share every word. They swap halves, so that each stores two classes for both.
  let words = $_narrow(x);
  let isOdd = local % 2u == 1u;
  let other = subgroupShuffleXor(select(words.y, words.x, isOdd), 1u);
  let pair = select(vec2(words.x, other), vec2(other, words.y), isOdd);
  let places = select(at.xy, at.zw, isOdd) / 2u;
  let isStored = select(keep.xy, keep.zw, isOdd);
  $_setWord(places.x, (pair.x & 0xffffu) | (pair.y << 16u), isStored.x, isStored.x);
  $_setWord(places.y, (pair.x >> 16u) | (pair.y & 0xffff0000u), isStored.y, isStored.y);
#else
  $_scatter(at, x, keep);
#endif
}

#if CONTIGUOUS
// Replaces a value that this lane has set.
fn $_setClass(row: Row, which: u32, x: f32) {
  if (!row.isLive) { return; }
  let at = row.start + which;
#if $_IS_HALF
  let bits = $_narrow(vec4(x)).x;
#endif
#if $_AS_QUADS && $_IS_HALF
  let mask = 0xffffu << (16u * (at % 2u));
  $[at / 4u][at / 2u % 2u] = ($[at / 4u][at / 2u % 2u] & ~mask) | (bits & mask);
#elif $_AS_QUADS
  $[at / 4u][at % 4u] = bitcast<u32>(x);
#elif $_IS_HALF
  $_setWord(at / 2u, bits, at % 2u == 0u, at % 2u == 1u);
#else
  $[at] = bitcast<u32>(x);
#endif
}
#endif

fn $_finishRows(first: u32) {}
#endif
