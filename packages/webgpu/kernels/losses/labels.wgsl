// Sums the weights of the positions that count and finds the first bad label. With an `input`, it is nllLoss's forward.
#include label
// Exactly one of these is given.
#include? finish
#include? partials
#if HAS_FINISH
#include fault-record labels
#endif
#include operand weight
#include operand input
#write? loss f32
#param positions u32
#param unitWeight f32
#param inner u32

fn run(group: u32) {
  for (var first = 4u * THREADS * group + local; first < params.positions; first += 4u * THREADS * params.groups) {
    let positions = first + QUAD * THREADS;
    var marks = vec4u();
    #unroll k 4
    marks[k] = labelAt(min(positions[k], params.positions - 1u));
    #end
    var weights = vec4f();
    var picked = vec4f();
    #unroll k 4
    let position = positions[k];
    if (position < params.positions && marks[k] != IGNORED) {
      if (marks[k] == FAULTY) {
        firstFault = min(firstFault, position);
      } else {
        weights[k] = weight_or(marks[k], params.unitWeight);
        if (params.input != ABSENT) {
          let outer = position / params.inner;
          picked[k] = input_at(position + (outer * (params.labelCount - 1u) + marks[k]) * params.inner);
        }
      }
    }
    #end
    let costs = only(!isZero4(weights), -weights * picked);
    weightSum = plus(weightSum, sum4(weights));
    lossSum = plus(lossSum, sum4(costs));
    #unroll k 4
    if (params.loss != ABSENT && positions[k] < params.positions) {
      loss[positions[k]] = select(costs[k], nan(), marks[k] == FAULTY);
    }
    #end
  }
#if HAS_FINISH
  finish();
#else
  publish(group, true);
#endif
}
