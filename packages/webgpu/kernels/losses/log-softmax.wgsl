#include map-softmax

fn valuesOf(x: vec4f, softmax: Softmax) -> vec4f { return logProbabilities(x, softmax); }
