// A team works on one position of `[outer, classes, inner]`. Each lane takes the row in slots of four classes, and
// keeps HELD slots in registers. If that is not the whole row, the row is STREAMED in chunks and read twice.
// ACCESS says which classes make a slot:
//   quads     four neighbours, as one vector: rows are contiguous and start at multiples of 4
//   pairs     two words of 16-bit neighbours: rows are contiguous and may start in mid-word
//   elements  four classes that are LANES apart
#include teams
#include sum
#switch THREADS u32
#switch HELD u32
#switch STREAMED bool
#switch ACCESS quads pairs elements
#switch CONTIGUOUS bool
// The number of classes if it is 1, 2 or 3, and otherwise 0.
#switch FEW_CLASSES u32
// How row-out.wgsl writes: through workgroup memory, and with neighbours that share each word of 16-bit floats.
#switch STAGED bool
#switch PAIRED bool
#param positions u32
#param classes u32
#param inner u32
#param chunks u32

#if STREAMED
#alias CHUNKS params.chunks
#else
#alias CHUNKS 1
#endif

struct Row {
  // A team past the last position repeats it, for the barriers' sake, and writes nothing.
  isLive: bool,
  position: u32,
  start: u32,
}

alias Held = array<vec4f, HELD>;

// Up to 3 classes are a constant, so that a slot's other places cost nothing.
fn classCount() -> u32 { return select(params.classes, FEW_CLASSES, FEW_CLASSES > 0u); }

fn rowAt(first: u32) -> Row {
  let position = min(first + myTeam(), params.positions - 1u);
#if CONTIGUOUS
  let start = position * classCount();
#else
  let start = position + position / params.inner * params.inner * (classCount() - 1u);
#endif
  return Row(first + myTeam() < params.positions, position, start);
}

fn chunkCount() -> u32 { return select(1u, params.chunks, STREAMED); }

fn classesOf(row: Row, slot: u32) -> vec4u {
#if ACCESS == quads
  return 4u * (slot * LANES + myLane()) + QUAD;
#elif ACCESS == pairs
  return 2u * (2u * slot * LANES + myLane()) + vec4(0u, 1u, 2u * LANES, 2u * LANES + 1u) - row.start % 2u;
#else
  return (4u * slot + QUAD) * LANES + myLane();
#endif
}

// The lane whose slots have a class. It is some lane for any number.
fn laneOf(row: Row, which: u32) -> u32 {
#if ACCESS == quads
  return which / 4u % LANES;
#elif ACCESS == pairs
  return (which + row.start % 2u) / 2u % LANES;
#else
  return which % LANES;
#endif
}

// Whether a slot is known, when compiling, to lie wholly within the row.
fn isWhole(slot: u32) -> bool {
#if STREAMED
  return false;
#elif ACCESS == pairs
  return slot > 0u && slot + 1u < HELD;
#else
  return slot + 1u < HELD;
#endif
}

// Whether a chunk may have places outside the row.
fn isRagged(chunk: u32) -> bool { return !STREAMED || chunk == 0u || 4u * LANES * HELD * (chunk + 1u) > params.classes; }

fn isClass(row: Row, slot: u32) -> vec4<bool> {
  if (isWhole(slot)) { return vec4(true); }
#if ACCESS == quads
  return vec4(classesOf(row, slot).x < classCount());
#else
  return classesOf(row, slot) < vec4(classCount());
#endif
}

// Past the row's end, loads repeat its last place, and so need no branch.
fn within(slot: u32, place: u32, last: u32) -> u32 { return select(min(place, last), place, isWhole(slot)); }

fn offsetsOf(row: Row, slot: u32) -> vec4u {
  let classes = classesOf(row, slot);
  let clamped = select(min(classes, vec4(classCount() - 1u)), classes, isWhole(slot));
  return row.start + clamped * select(params.inner, 1u, CONTIGUOUS);
}
