// The row reduction of every softmax op, in one pass however long the row.
#include row
#include row-in input
#include logarithm
#include? logit-scale
// A second set of logits, in the same rows.
#include? row-in teacher

#if !HAS_LOGIT_SCALE
fn capped(x: vec4f) -> vec4f { return x; }
fn scaled(differences: vec4f) -> vec4f { return differences; }
#endif

struct Softmax {
  largest: f32,
  // Σ exp(x - largest), that less 1, and its logarithm. The last two keep their relative accuracy when one class is
  // near-certain. All are NaN if the row is all masked, or holds +Infinity or NaN.
  total: f32,
  others: f32,
  logTotal: f32,
  isAllMasked: bool,
  // Whether this lane has a class with the largest logit.
  isTopLane: bool,
}

// Σ exp(x - largest) over all classes, and over those below the largest.
struct Exponentials { all: Sum, below: Sum }

// The chunk that was read last. Past the row's end it holds LOWEST, which no sum may count: WGSL need not honour an
// infinity, and a row may hold LOWEST itself.
var<private> logits: Held;

fn loadLogits(row: Row, chunk: u32) {
  logits = input_chunk(row, chunk, LOWEST);
#if HAS_LOGIT_SCALE
  #unroll k HELD
  logits[k] = select(vec4(LOWEST), capped(logits[k]), isClass(row, chunk * HELD + k));
  #end
#endif
}

fn loadEither(row: Row, chunk: u32, isTeacher: bool) {
#if HAS_TEACHER
  if (isTeacher) {
    logits = teacher_chunk(row, chunk, LOWEST);
    return;
  }
#endif
  loadLogits(row, chunk);
}

// The sums so far, once the largest logit may have risen.
fn rebased(sums: Exponentials, before: f32, largest: f32) -> Exponentials {
  if (before == largest) { return sums; }
  let shrink = exp(scaled(vec4(before - largest)).x);
  let shrunk = Sum(sums.all.total * shrink, sums.all.excess * shrink);
  return Exponentials(shrunk, shrunk);
}

fn chunkLargest(atLeast: f32) -> f32 {
  var largest = atLeast;
  #unroll k HELD
  #unroll j 4
  largest = max(largest, logits[k][j]);
  #end
  #end
  return largest;
}

// NaN or +Infinity only if one of the chunk's logits is. They are scaled so that their sum cannot overflow, and each
// differently, since a compiler may take a common factor out.
fn chunkTrace() -> f32 {
  var trace = 0.0;
  #unroll k HELD
  #unroll j 4
  trace += logits[k][j] * (0x1p-40f * f32(4u * k + j + 1u));
  #end
  #end
  return trace;
}

// The chunk's two sums. The second is used only if no other class comes within ln 2 of the largest. So `saturate`
// tells them apart, which a GPU does within a product, where a comparison and a selection cost four times as much.
fn chunkSums(row: Row, chunk: u32, largest: f32) -> vec2f {
  var sums = vec2f();
  #unroll k HELD
  var shifted = scaled(logits[k] - largest);
  if (isRagged(chunk)) { shifted = select(vec4(VANISHING), shifted, isClass(row, chunk * HELD + k)); }
  var exponentials = exp(shifted);
#if FEW_CLASSES && ACCESS == elements
  exponentials = only(QUAD < vec4(FEW_CLASSES), exponentials);
#endif
  let isBelow = saturate(-2.0 * shifted);
  sums.x = select(sums.x + sum4(exponentials), sum4(exponentials), k == 0u);
  #unroll j 4
  sums.y += exponentials[j] * isBelow[j];
  #end
  #end
  return sums;
}

// For a positive `least`.
fn isFiniteFrom(x: f32, least: f32) -> bool {
  return bitcast<u32>(x) - bitcast<u32>(least) < INFINITY_BITS - bitcast<u32>(least);
}

fn softmaxOf(row: Row) -> Softmax { return softmaxOfEither(row, false); }

fn softmaxOfEither(row: Row, isTeacher: bool) -> Softmax {
  var mine = LOWEST;
  var trace = 0.0;
#if STREAMED
  var sums = Exponentials();
  #loop chunk CHUNKS
  loadEither(row, chunk, isTeacher);
  let before = mine;
  mine = chunkLargest(mine);
  trace += chunkTrace();
  sums = rebased(sums, before, mine);
  let more = chunkSums(row, chunk, mine);
  sums = Exponentials(plus(sums.all, more.x), plus(sums.below, more.y));
  #end
  let largest = teamMax(mine);
  sums = rebased(sums, mine, largest);
  var laneSums = vec2(sums.all.total, sums.below.total);
#else
  loadEither(row, 0u, isTeacher);
  mine = chunkLargest(mine);
  trace = chunkTrace();
  let largest = teamMax(mine);
  var laneSums = chunkSums(row, 0u, largest);
#endif
#if !EXP_KEEPS_NAN
  // A negative total outweighs any sound one, and so tells the team.
  laneSums.x = select(laneSums.x, -0x1p40f, !isFinite(trace) & (bitcast<u32>(trace) != 0xff800000u));
#endif
  let totals = teamSums(laneSums);
  let total = select(nan(), totals.x, isFiniteFrom(totals.x, 0.5));
  // Below 1.5, only one class can have the largest logit. The tests are on bits, so that NaN goes on.
  let others = select(total - 1.0, totals.y, bitcast<u32>(total) < bitcast<u32>(1.5f));
  let logTotal = select(log1p(vec4(others)).x, log(total), isFiniteFrom(total, 2.0));
  return Softmax(largest, total, others, logTotal, isZero(totals.x), mine == largest);
}

// The largest logit comes off first, so that a shared offset costs no accuracy. The compiler cannot undo that across a
// product with a 1 that it cannot see.
fn logProbabilities(x: vec4f, softmax: Softmax) -> vec4f {
  return scaled((x - softmax.largest) * opaque(1.0)) - softmax.logTotal;
}
