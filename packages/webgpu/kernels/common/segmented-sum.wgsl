// A team adds up one segment of one output's terms, which the including shader gives through `termsAt`, and hands
// the total to its `deliver`. Items count outputs first, then segments.
#include axes
#include teams
#include sum
#switch OUTPUT_AXES u32
#switch SUMMED_AXES u32
#param outputs u32
#param terms u32
#param segments u32
#param segmentTerms u32

fn sumSegments(group: u32) {
  let items = params.outputs * params.segments;
  for (var first = group * TEAMS; first < items; first += params.groups * TEAMS) {
    let item = min(first + myTeam(), items - 1u);
    let isLive = item == first + myTeam();
    let output = item % params.outputs;
    let start = item / params.outputs * params.segmentTerms;
    let end = select(0u, min(start + params.segmentTerms, params.terms), isLive);
    let origin = locate(output, 0u, OUTPUT_AXES);
    var sum = Sum();
    for (var done = 0u; done < params.segmentTerms; done += 4u * LANES) {
      let indices = start + done + QUAD * LANES + myLane();
      let keep = indices < vec4(end);
      let at = locate4(select(vec4u(), indices, keep), OUTPUT_AXES, SUMMED_AXES);
      let terms = termsAt(output, origin.x + at[0], origin.y + at[1], origin.z + at[2], keep);
      sum = plus(sum, sum4(only(keep, terms)));
    }
    deliver(item, output, teamSum(sum.total), isLive && myLane() == 0u);
  }
}
