// An invocation takes RUN numbers of a row. With a RUN above 1, neighbours take neighbouring rows, as suits an `out`
// that is transposed, and still read whole cache sectors.
#switch RUN u32
#read points f32
#read? mean f32
#read? weight f32
#write out f32
#write? weighted f32
#param items u32
#param rows u32
#param n u32
// Each is an offset, and the strides of a matrix, a row and a column.
#param strides array<vec4u, 4>

fn offsetIn(operand: u32, place: vec3u) -> u32 { return params.strides[operand].x + dot(params.strides[operand].yzw, place); }

fn run(group: u32) {
  const POINTS = 0u;
  const MEAN = 1u;
  const WEIGHT = 2u;
  const OUT = 3u;
  let runs = (params.n + RUN - 1u) / RUN;
  for (var item = group * THREADS + local; item < params.items; item += params.groups * THREADS) {
    let matrix = item / (params.rows * runs);
    let within = item - matrix * params.rows * runs;
#if RUN == 1
    let first = vec3(matrix, within / runs, within % runs);
#else
    let first = vec3(matrix, within % params.rows, within / params.rows * RUN);
#endif
    var share = 1.0;
    if (params.weight != ABSENT) { share = weight_load(offsetIn(WEIGHT, first)); }
    var centred = array<f32, RUN>();
    #unroll k RUN
    let place = vec3(first.xy, min(first.z + k, params.n - 1u));
    centred[k] = points_load(offsetIn(POINTS, place));
    if (params.mean != ABSENT) { centred[k] -= mean_load(offsetIn(MEAN, place)); }
    #end
    #unroll k RUN
    if (first.z + k < params.n) {
      let at = offsetIn(OUT, first + vec3(0u, 0u, k));
      let difference = select(centred[k], 0.0, isZero(share));
      out[at] = difference;
      if (params.weighted != ABSENT) { weighted[at] = share * difference; }
    }
    #end
  }
}
