#include map-softmax

fn valuesOf(x: vec4f, softmax: Softmax) -> vec4f { return exp(x - softmax.largest) * (1.0 / softmax.total); }
