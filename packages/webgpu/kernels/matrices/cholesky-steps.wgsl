// What cholesky.wgsl and cholesky-tiny.wgsl do to single blocks.
#param jitter f32

// One correction step makes the root of a square exact.
fn root(x: f32) -> f32 {
  let estimate = sqrt(x);
  return estimate + (x - estimate * estimate) * (0.5 / estimate);
}

// A diagonal block, of which `size` rows lie within the matrix.
fn jittered(block: Block, size: u32) -> Block {
  var rows = block;
  #unroll r 4
  rows[r] += pick(Quad(), splat(fromReal(params.jitter)), QUAD == vec4(r));
  #end
  return padded(rows, size);
}

fn factorCorner(block: Block, rowsBefore: u32) -> Block {
  var rows = block;
  var pivots = vec4f();
  #unroll k 4
  let pivot = realPart(entry(rows[k], k));
  pivots[k] = pivot;
  let diagonal = fromReal(root(pivot));
  rows[k] = pick(pick(Quad(), splat(diagonal), QUAD == vec4(k)), divided(rows[k], diagonal), QUAD > vec4(k));
  #unroll r 4
  if (r > k) { rows[r] = addTimes(rows[r], -conj(entry(rows[k], r)), rows[k]); }
  #end
  #end
  let isSound = bitcast<vec4u>(pivots) - 0x800000u < vec4(0x7f000000u);
  if (!all(isSound)) {
    #unroll k 4
    failUnless(isSound[k], failureAt(rowsBefore + k + 1u, !isFinite(pivots[k])));
    #end
  }
  return rows;
}

// A failed factor is NaN throughout, and no other holds one.
fn mirrored(x: Scalar) -> Scalar { return select(Scalar(), x, sizeBits(x) > INFINITY_BITS); }
