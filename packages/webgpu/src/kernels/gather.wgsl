// Copies words, or sums integers, whose order does not matter.
#include axes
#read input u32
#write out u32
#param size u32
#param terms u32

fn wordsAt(at: vec4u) -> vec4u { return vec4(input[at.x], input[at.y], input[at.z], input[at.w]); }

fn run(group: u32) {
  for (var first = 4u * THREADS * group + local; first < params.size; first += 4u * THREADS * params.groups) {
    let indices = first + QUAD * THREADS;
    let at = locate4(min(indices, vec4(params.size - 1u)), 0u, KEPT_AXES)[0];
#if SUMMED_AXES
    var words = vec4u();
    for (var term = 0u; term < params.terms; term++) { words += wordsAt(at + locate(term, KEPT_AXES, SUMMED_AXES).x); }
#else
    let words = wordsAt(at);
#endif
    #unroll k 4
    if (indices[k] < params.size) { out[indices[k]] = words[k]; }
    #end
  }
}
