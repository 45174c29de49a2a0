// Writes the record of a bad element of `$`, as fault-format.ts reads it.
fn recordFault(index: u32) {
#if $_IS_INTEGER
  let record = vec4(~index, 0u, $_integer(index));
#else
  let record = vec4(~index, 1u, bitcast<u32>($_at(index)), 0u);
#endif
  #unroll k 4
  faults[params.faultWord + k] = record[k];
  #end
}
