// Kahan's running sum. Its steps pass through `opaque`, or the compiler could cancel them.
struct Sum { total: f32, excess: f32 }

fn plus(sum: Sum, term: f32) -> Sum {
  let corrected = opaque(term - sum.excess);
  let total = opaque(sum.total + corrected);
  return Sum(total, select(0.0, opaque(total - sum.total) - corrected, isFinite(total)));
}
