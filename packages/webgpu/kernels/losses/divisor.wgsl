// The mean's divisor, from the host or from the device. It is 1 for the other reductions.
#param hostDivisor f32
#include operand deviceDivisor

fn divisor() -> f32 { return deviceDivisor_or(0u, params.hostDivisor); }
