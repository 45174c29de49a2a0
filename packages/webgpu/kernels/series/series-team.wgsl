// Who works on one series, and where its matrices lie: an invocation with constant sizes, or a workgroup with any.
#switch THREADS u32
#switch MATRICES inRegisters onChip offChip
// Both are 0 unless the matrices are in registers.
#switch CONSTANT_STATES u32
#switch CONSTANT_WIDTH u32
// The floats that registers or the workgroup's memory hold.
#switch CAPACITY u32
#param states u32
#param width u32
#param workers u32
// For each worker: what one dispatch leaves to the next, a segment's records, the checkpoints, and off chip its matrices.
#update kept f32
#param keptSize u32

var<private> worker: u32;

fn m() -> u32 { return select(params.states, CONSTANT_STATES, CONSTANT_STATES > 0u); }
fn p() -> u32 { return select(params.width, CONSTANT_WIDTH, CONSTANT_WIDTH > 0u); }

#if MATRICES == inRegisters
var<private> numbers: array<f32, CAPACITY>;
const MEMBERS = 1u;
fn member() -> u32 { return 0u; }
fn meet() {}
// Neighbouring workers keep each number side by side.
fn keptAt(i: u32) -> u32 { return i * params.workers + worker; }
#else
const MEMBERS = THREADS;
fn member() -> u32 { return local; }
fn keptAt(i: u32) -> u32 { return worker * params.keptSize + i; }
#endif

#if MATRICES == onChip
var<workgroup> numbers: array<f32, CAPACITY>;
fn meet() { workgroupBarrier(); }
#endif

#if MATRICES == offChip
fn meet() { storageBarrier(); }
fn number(i: u32) -> f32 { return kept[keptAt(params.keptSize - 1u - i)]; }
fn setNumber(i: u32, x: f32) { kept[keptAt(params.keptSize - 1u - i)] = x; }
#else
fn number(i: u32) -> f32 { return numbers[i]; }
fn setNumber(i: u32, x: f32) { numbers[i] = x; }
#endif

struct Matrix { start: u32, rows: u32, columns: u32, down: u32, across: u32 }

fn dense(start: u32, rows: u32, columns: u32) -> Matrix { return Matrix(start, rows, columns, columns, 1u); }
fn turned(x: Matrix) -> Matrix { return Matrix(x.start, x.columns, x.rows, x.across, x.down); }
fn sizeOf(x: Matrix) -> u32 { return x.rows * x.columns; }
fn cell(x: Matrix, i: u32, j: u32) -> f32 { return number(x.start + i * x.down + j * x.across); }
fn entry(x: Matrix, i: u32) -> f32 { return number(x.start + i); }
fn setEntry(x: Matrix, i: u32, value: f32) { setNumber(x.start + i, value); }

fn dotOf(a: Matrix, i: u32, b: Matrix, j: u32) -> f32 {
  var sum = cell(a, i, 0u) * cell(b, 0u, j);
  for (var k = 1u; k < a.columns; k++) { sum += cell(a, i, k) * cell(b, k, j); }
  return sum;
}

// These write a dense `out`, and leave it to the caller to meet.
fn multiply(out: Matrix, a: Matrix, b: Matrix) {
  for (var c = member(); c < sizeOf(out); c += MEMBERS) { setEntry(out, c, dotOf(a, c / out.columns, b, c % out.columns)); }
}
fn addProduct(out: Matrix, base: Matrix, factor: f32, a: Matrix, b: Matrix) {
  for (var c = member(); c < sizeOf(out); c += MEMBERS) {
    setEntry(out, c, entry(base, c) + factor * dotOf(a, c / out.columns, b, c % out.columns));
  }
}
fn addScaled(out: Matrix, factor: f32, x: Matrix) {
  for (var c = member(); c < sizeOf(out); c += MEMBERS) { setEntry(out, c, entry(out, c) + factor * entry(x, c)); }
}
fn assign(out: Matrix, x: Matrix) {
  for (var c = member(); c < sizeOf(out); c += MEMBERS) { setEntry(out, c, entry(x, c)); }
}
fn clear(out: Matrix) {
  for (var c = member(); c < sizeOf(out); c += MEMBERS) { setEntry(out, c, 0.0); }
}
// The mean of another matrix and its transpose.
fn symmetrize(out: Matrix, x: Matrix) {
  for (var c = member(); c < sizeOf(out); c += MEMBERS) {
    setEntry(out, c, 0.5 * (entry(x, c) + cell(x, c % x.rows, c / x.rows)));
  }
}
