// Fills in a matrix's status, and records the first failed matrix as fault-format.ts describes.
#write status u32
#record faults atomic<u32>
#param faultWord u32
#param faultRadix u32

fn report(matrix: u32, place: u32) {
  if (params.status != ABSENT) { status[matrix] = place; }
  if (place != 0u && params.faults != ABSENT) {
    atomicMax(&faults[params.faultWord], ~(matrix * params.faultRadix + place));
    atomicStore(&faults[params.faultWord + 1u], params.faultRadix);
  }
}
