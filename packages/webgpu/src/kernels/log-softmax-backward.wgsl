#include row
#include row-in gradOutput
#include row-in output
#include row-out out

fn run(group: u32) {
  for (var first = group * TEAMS; first < params.positions; first += params.groups * TEAMS) {
    let row = rowAt(first);
    var logs = output_chunk(row, chunkCount() - 1u, 0.0);
    var upstream = Held();
    var sum = Sum();
    #loop chunk CHUNKS
    upstream = gradOutput_chunk(row, chunk, 0.0);
    var terms = vec4f();
    #unroll k HELD
    terms += upstream[k];
    #end
    sum = plus(sum, sum4(terms));
    #end
    let total = teamSum(sum.total);
    #loop done CHUNKS
    let chunk = chunkCount() - 1u - done;
    if (done > 0u) {
      upstream = gradOutput_chunk(row, chunk, 0.0);
      logs = output_chunk(row, chunk, 0.0);
    }
    #unroll k HELD
    let probabilities = select(exp(logs[k]), logs[k], isNan4(logs[k]));
    out_setSlot(row, chunk * HELD + k, upstream[k] - probabilities * total);
    #end
    #end
    out_finishRows(first);
  }
}
