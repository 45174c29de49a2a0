// Algebra on blocks of 4 × 4, which live in one invocation's registers.
#include scalar

fn filled(x: Scalar) -> Block { return Block(splat(x), splat(x), splat(x), splat(x)); }
fn conjBlock(a: Block) -> Block { return Block(conjQuad(a[0]), conjQuad(a[1]), conjQuad(a[2]), conjQuad(a[3])); }
fn negated(a: Block) -> Block { return Block(a[0] * -1.0, a[1] * -1.0, a[2] * -1.0, a[3] * -1.0); }
fn adjoint(a: Block) -> Block { return conjBlock(flipped(a)); }

fn flipped(a: Block) -> Block {
  var result = Block();
  #unroll r 4
  result[r] = quadOf(entry(a[0], r), entry(a[1], r), entry(a[2], r), entry(a[3], r));
  #end
  return result;
}

// sum + a · b
fn addProduct(sum: Block, a: Block, b: Block) -> Block {
  var result = sum;
  #unroll k 4
  #unroll r 4
  result[r] = addTimes(result[r], entry(a[r], k), b[k]);
  #end
  #end
  return result;
}

// Rows from `size` on lie outside the matrix. A diagonal of ones there leaves the other rows' results as they are.
fn padded(a: Block, size: u32) -> Block {
  var result = a;
  #unroll r 4
  result[r] = pick(a[r], splat(fromReal(1.0)), (QUAD == vec4(r)) & vec4(r >= size));
  #end
  return result;
}

// One correction step gives a quotient that is exact where it can be, so an exactly singular matrix fails.
fn divided(q: Quad, by: Scalar) -> Quad {
  let inverse = reciprocal(by);
  let estimate = times(inverse, q);
  return addTimes(estimate, inverse, addTimes(q, -by, estimate));
}

// a⁻¹ · b, by substitution. Only the named triangle of `a` is read.
fn solveLower(a: Block, b: Block) -> Block {
  var x = b;
  #unroll k 4
  x[k] = divided(x[k], entry(a[k], k));
  #unroll r 4
  if (r > k) { x[r] = addTimes(x[r], -entry(a[r], k), x[k]); }
  #end
  #end
  return x;
}

fn solveUpper(a: Block, b: Block) -> Block {
  var x = b;
  #unroll step 4
  const k = 3u - step;
  x[k] = divided(x[k], entry(a[k], k));
  #unroll r 4
  if (r < k) { x[r] = addTimes(x[r], -entry(a[r], k), x[k]); }
  #end
  #end
  return x;
}
