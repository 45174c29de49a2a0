// Divides a workgroup into teams of LANES. STRIDE is 1 when a team's data is contiguous, and otherwise the number of
// teams, so that neighbouring invocations touch neighbouring memory either way.
#include team-reduction f32
#include team-reduction vec2f
#switch LANES u32
#switch STRIDE u32

const TEAMS = THREADS / LANES;

// Workgroup memory limits how many workgroups run at once, even if it is never touched.
var<workgroup> vec2f_exchange: array<vec2f, select(1u, THREADS, LANES * STRIDE > max(STRIDE, SUBGROUP))>;

fn myLane() -> u32 { return local / STRIDE % LANES; }
fn myTeam() -> u32 { return select(local % TEAMS, local / LANES, STRIDE == 1u); }
fn teamSum(value: f32) -> f32 { return f32_teamReduce(value, LANES, STRIDE, BY_SUM); }
fn teamSums(values: vec2f) -> vec2f { return vec2f_teamReduce(values, LANES, STRIDE, BY_SUM); }
fn teamMax(value: f32) -> f32 { return f32_teamReduce(value, LANES, STRIDE, BY_MAX); }
