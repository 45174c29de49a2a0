// A factor for each element: one number, a tensor of the input's shape, or one whose element ⌊i / repeat⌋ mod length
// serves element i.
#switch $_FORM number dense repeated
#param $_number f32
#param $_length u32
#param $_repeat u32

#if $_FORM == number
#read? $ u32
#else
#include tensor-in $
#endif

fn $_factors(quad: u32) -> vec4f {
#if $_FORM == number
  return vec4(params.$_number);
#elif $_FORM == dense
  return $_quad(quad, params.size);
#else
  // Only the first element's place takes divisions.
  let runs = 4u * quad / params.$_repeat;
  var repeats = 4u * quad - runs * params.$_repeat;
  var at = vec4(runs % params.$_length);
  #unroll k 3
  let moves = repeats + 1u == params.$_repeat;
  let next = at[k] + u32(moves);
  repeats = select(repeats + 1u, 0u, moves);
  at[k + 1u] = select(next, 0u, next == params.$_length);
  #end
  return $_gather(at);
#endif
}
