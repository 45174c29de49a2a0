// What the two ways to hold a matrix's triangle in registers share: triangle-tiny.wgsl and triangle-team.wgsl.
// Both read `input` and write `out`. The shader defines `mirrored`, which gives an entry of `out` above the diagonal
// blocks from the one across from it.
#switch COMPLEX bool
#switch THREADS u32
#include block
#include matrix-fault
#param batch u32

var<private> firstFailure: u32 = NONE;

fn failUnless(isSound: bool, failure: u32) { firstFailure = min(firstFailure, select(failure, NONE, isSound)); }

// Numbers the blocks of a triangle, with minor ≤ major.
fn blockIndex(major: u32, minor: u32) -> u32 { return major * (major + 1u) / 2u + minor; }
