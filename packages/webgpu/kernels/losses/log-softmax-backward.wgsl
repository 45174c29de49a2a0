#include row
#include row-in gradOutput
#include row-in output
#include row-out out
#include dominant-sum
#include exponential

fn gradientOf(upstream: vec4f, logs: vec4f, parts: vec2f) -> vec4f {
  let total = parts.x + parts.y;
  let plain = upstream - expOrNan(logs) * total;
  let isLikely = magnitudeBits4(logs) < vec4(bitcast<u32>(0.25f));
  if (!any(isLikely) || !isFinite(total)) { return plain; }
  // With p near 1, it is (1 - p) · total less the other classes' sum.
  return select(plain, -(logs + expBeyondLinear(logs)) * total - sumWithout(parts, upstream), isLikely);
}

fn run(group: u32) {
  for (var first = group * TEAMS; first < params.positions; first += params.groups * TEAMS) {
    let row = rowAt(first);
    var logs = output_chunk(row, chunkCount() - 1u, 0.0);
    var upstream = Held();
    var sum = DominantSum();
    #loop chunk CHUNKS
    upstream = gradOutput_chunk(row, chunk, 0.0);
    sum = plusChunk(sum, upstream);
    #end
    let parts = teamParts(sum);
    #loop done CHUNKS
    let chunk = chunkCount() - 1u - done;
    if (done > 0u) {
      upstream = gradOutput_chunk(row, chunk, 0.0);
      logs = output_chunk(row, chunk, 0.0);
    }
    #unroll k HELD
    out_setSlot(row, chunk * HELD + k, gradientOf(upstream[k], logs[k], parts));
    #end
    #end
    out_finishRows(first);
  }
}
