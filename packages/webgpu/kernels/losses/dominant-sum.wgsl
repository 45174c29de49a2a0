// The gradient of a near-certain class needs the sum of a row's other terms, and not as a difference of nearly equal
// numbers. So a sum is kept in two parts: the share of one lane's chunk that has the greatest magnitude, and the rest.
struct DominantSum { dominant: f32, rest: Sum }

fn chunkSum(terms: Held) -> f32 {
  var sums = terms[0];
  #unroll k HELD
  if (k > 0u) { sums += terms[k]; }
  #end
  return sum4(sums);
}

fn plusChunk(sum: DominantSum, terms: Held) -> DominantSum {
#if STREAMED
  let parts = vec2f_combine(vec2(sum.dominant, 0.0), vec2(chunkSum(terms), 0.0), BY_DOMINANCE);
  return DominantSum(parts.x, plus(sum.rest, parts.y));
#else
  return DominantSum(chunkSum(terms), Sum());
#endif
}

fn teamParts(sum: DominantSum) -> vec2f {
  return vec2f_teamReduce(vec2(sum.dominant, sum.rest.total), LANES, STRIDE, BY_DOMINANCE);
}

// The row's two parts again, with the greatest of this chunk's `terms` as the first.
fn partsAround(parts: vec2f, terms: Held) -> vec2f {
  // A chunk that is added up again may round differently.
  let elsewhere = opaque(parts.x - chunkSum(terms));
  var rest = parts.y + select(elsewhere, 0.0, abs(elsewhere) <= 0x1p-21f * abs(parts.x));
  var dominant = 0.0;
  #unroll k HELD
  #unroll j 4
  let takesOver = abs(terms[k][j]) > abs(dominant);
  rest += select(terms[k][j], dominant, takesOver);
  dominant = select(dominant, terms[k][j], takesOver);
  #end
  #end
  return vec2(dominant, rest);
}

fn sumWithout(parts: vec2f, terms: vec4f) -> vec4f { return opaque4(parts.x - terms) + parts.y; }
