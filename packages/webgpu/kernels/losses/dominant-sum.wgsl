// A row's sum in two parts: the term of the greatest magnitude, and the rest. The sum of all terms but that one is
// then no difference of nearly equal numbers, as the gradient of a near-certain class needs.
struct DominantSum { dominant: f32, rest: Sum }

fn plusChunk(sum: DominantSum, terms: Held) -> DominantSum {
  var dominant = sum.dominant;
  var rest = vec4f();
  #unroll k HELD
  #unroll j 4
  let takesOver = abs(terms[k][j]) > abs(dominant);
  rest[j] += select(terms[k][j], dominant, takesOver);
  dominant = select(dominant, terms[k][j], takesOver);
  #end
  #end
  return DominantSum(dominant, plus(sum.rest, sum4(rest)));
}

// The dominant term of the whole team, with any that tie with it, and the rest.
fn teamParts(sum: DominantSum) -> vec2f {
  let isDominant = abs(sum.dominant) == teamMax(abs(sum.dominant));
  return teamSums(select(vec2(0.0, sum.dominant), vec2(sum.dominant, 0.0), isDominant) + vec2(0.0, sum.rest.total));
}

fn sumWithout(parts: vec2f, terms: vec4f) -> vec4f { return opaque4(parts.x - terms) + parts.y; }
