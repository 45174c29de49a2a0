// The row reduction of every softmax op, in one pass however long the row.
#include row
#include row-in input
#include logarithm

struct Softmax {
  largest: f32,
  // Σ exp(x - largest), that less 1, and its logarithm. The last two keep their relative accuracy when one class is
  // near-certain. All are NaN if the row is all masked, or holds +Infinity or NaN.
  total: f32,
  others: f32,
  logTotal: f32,
  isAllMasked: bool,
}

// Σ exp(x - largest) over all classes, and over those below the largest.
struct Exponentials { all: Sum, below: Sum }

// The chunk that was read last.
var<private> logits: Held;

fn loadLogits(row: Row, chunk: u32) { logits = input_chunk(row, chunk, -infinity()); }

// The sums so far, once the largest logit may have risen.
fn rebased(sums: Exponentials, before: f32, largest: f32) -> Exponentials {
  if (before == largest) { return sums; }
  let shrink = exp(before - largest);
  let shrunk = Sum(sums.all.total * shrink, sums.all.excess * shrink);
  return Exponentials(shrunk, shrunk);
}

fn softmaxOf(row: Row) -> Softmax {
  var largest = LOWEST;
  var sums = Exponentials();
  // The logits' sum, scaled so that it cannot overflow, ends as NaN or +Infinity only if one of them is. Each has
  // its own scale, since a compiler may take a common one out of the sum.
  var trace = 0.0;
  #loop chunk CHUNKS
  loadLogits(row, chunk);
  let before = largest;
  #unroll k HELD
  #unroll j 4
  largest = max(largest, logits[k][j]);
  trace += logits[k][j] * (0x1p-40f * f32(4u * k + j + 1u));
  #end
  #end
#if !STREAMED
  largest = teamMax(largest);
#endif
  var terms = vec4f();
  var below = 0.0;
  #unroll k HELD
  let shifted = logits[k] - largest;
  let exponentials = exp(shifted);
  terms += exponentials;
  below += dot(exponentials, vec4f(shifted < vec4f()));
  #end
#if STREAMED
  sums = rebased(sums, before, largest);
  sums = Exponentials(plus(sums.all, sum4(terms)), plus(sums.below, below));
#else
  sums = Exponentials(Sum(sum4(terms), 0.0), Sum(below, 0.0));
#endif
  #end
#if STREAMED
  let mine = largest;
  largest = teamMax(mine);
  sums = rebased(sums, mine, largest);
#endif
  // A negative total outweighs any sound one, and so tells the team.
  let isSpoilt = !isFinite(trace) & (bitcast<u32>(trace) != 0xff800000u);
  let totals = teamSums(vec2(select(sums.all.total, -0x1p40f, isSpoilt), sums.below.total));
  let total = totals.x;
  // Below 1.5, only one class can have the largest logit.
  let others = select(total - 1.0, totals.y, total < 1.5);
  let logTotal = select(log(total), log1p(vec4(others)).x, total < 2.0);
  let results = select(vec3(nan()), vec3(total, others, logTotal), isFinite(total) & (total > 0.5));
  return Softmax(largest, results.x, results.y, results.z, isZero(total));
}

// The largest logit comes off first, and out of the compiler's sight, so that a shared offset costs no accuracy.
fn logProbabilities(x: vec4f, softmax: Softmax) -> vec4f { return opaque4(x - softmax.largest) - softmax.logTotal; }
