#include row
#include row-in gradOutput
#include row-in output
#include row-out out
#include dominant-sum
#include exponential

// Above this log-probability, 1 - p is taken from a series.
const LIKELY = -0.25;

var<private> upstream: Held;
var<private> logs: Held;

fn hasLikelyClass() -> bool {
  var greatest = LIKELY;
  #unroll k HELD
  greatest = max(greatest, max(max(logs[k].x, logs[k].y), max(logs[k].z, logs[k].w)));
  #end
  return greatest > LIKELY;
}

// A likely class's gradient is (1 - p) · Σ upstream, less the other classes' sum. This masks the class, and gives it
// that as its upstream, which the plain formula then leaves as it is.
fn foldInLikelyClasses(parts: vec2f) {
  let around = partsAround(parts, upstream);
  #unroll k HELD
  let isLikely = magnitudeBits4(logs[k]) < vec4(magnitudeBits(LIKELY));
  let gradient = -(logs[k] + expBeyondLinear(logs[k])) * (parts.x + parts.y) - sumWithout(around, upstream[k]);
  upstream[k] = select(upstream[k], gradient, isLikely);
  logs[k] = select(logs[k], vec4(LOWEST), isLikely);
  #end
}

fn run(group: u32) {
  for (var first = group * TEAMS; first < params.positions; first += params.groups * TEAMS) {
    let row = rowAt(first);
    logs = output_chunk(row, chunkCount() - 1u, LOWEST);
    var sum = DominantSum();
    #loop chunk CHUNKS
    upstream = gradOutput_chunk(row, chunk, 0.0);
    sum = plusChunk(sum, upstream);
    #end
    let parts = teamParts(sum);
    let total = parts.x + parts.y;
    #loop done CHUNKS
    let chunk = chunkCount() - 1u - done;
    if (done > 0u) {
      upstream = gradOutput_chunk(row, chunk, 0.0);
      logs = output_chunk(row, chunk, LOWEST);
    }
    if (hasLikelyClass() && isFinite(total)) { foldInLikelyClasses(parts); }
    #unroll k HELD
    out_setSlot(row, chunk * HELD + k, upstream[k] - expOrNan(logs[k]) * total);
    #end
    #end
    out_finishRows(first);
  }
}
