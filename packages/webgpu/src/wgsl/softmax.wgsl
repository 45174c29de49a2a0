// The row reduction of `logSoftmax` and `crossEntropy`, in one pass however long the row.
#include row
#include row-in input
#include logarithm

struct Softmax {
  largest: f32,
  // Σ exp(x - largest), and its logarithm. Both are NaN if the row is all masked, or holds +Infinity or NaN.
  total: f32,
  logTotal: f32,
}

// The chunk that was read last.
var<private> logits: Held;

fn loadLogits(row: Row, chunk: u32) { logits = input_chunk(row, chunk, fromBits(0xff800000u)); }

fn softmaxOf(row: Row) -> Softmax {
  var largest = LOWEST;
  var sum = Sum();
  // The logits' sum, scaled so that it cannot overflow, ends as NaN or +Infinity only if one of them is.
  var trace = 0.0;
  #loop chunk CHUNKS
  loadLogits(row, chunk);
  let before = largest;
  #unroll k HELD
  #unroll j 4
  largest = max(largest, logits[k][j]);
  trace += logits[k][j] * 0x1p-40f;
  #end
  #end
#if !STREAMED
  largest = teamMax(largest);
#endif
  var terms = vec4f();
  #unroll k HELD
  terms += exp(logits[k] - largest);
  #end
#if STREAMED
  let shrink = select(exp(before - largest), 1.0, before == largest);
  sum = plus(Sum(sum.total * shrink, sum.excess * shrink), sum4(terms));
#else
  sum.total = sum4(terms);
#endif
  #end
#if STREAMED
  let mine = largest;
  largest = teamMax(mine);
  sum.total *= exp(mine - largest);
#endif
  // A negative total outweighs any sound one, and so tells the team.
  let isSpoilt = !isFinite(trace) & (bitcast<u32>(trace) != 0xff800000u);
  let total = teamSum(select(sum.total, -0x1p40f, isSpoilt));
  let isSound = isFinite(total) & (total > 0.5);
  return Softmax(largest, select(nan(), total, isSound), select(nan(), logFromOne(total), isSound));
}

// The largest logit comes off first, and out of the compiler's sight, so that a shared offset costs no accuracy.
fn logProbabilities(x: vec4f, softmax: Softmax) -> vec4f {
  return bitcast<vec4f>(bitcast<vec4u>(x - softmax.largest) ^ vec4(params.zero)) - softmax.logTotal;
}
