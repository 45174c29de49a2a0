// Fills in a matrix's status, and records the first failed matrix as fault-format.ts describes.
#write? status u32
#record? faults atomic<u32>
#param faultWord u32
#param faultRadix u32

// A failure is never 0, and an earlier place gives a lesser one. `place` counts from 1.
fn failureAt(place: u32, isPivotNotFinite: bool) -> u32 { return 2u * place + u32(isPivotNotFinite); }

// `failure` is 0 for a sound matrix.
fn report(matrix: u32, failure: u32) {
  if (params.status != ABSENT) { status[matrix] = failure / 2u; }
  if (failure != 0u && params.faults != ABSENT) {
    atomicMax(&faults[params.faultWord], ~(matrix * params.faultRadix + failure));
    atomicStore(&faults[params.faultWord + 1u], params.faultRadix);
  }
}
