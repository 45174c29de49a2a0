// A segment of the steps of a CTC lattice. A workgroup takes an utterance, and an invocation a pair of states: the blank
// before label j, and that label. A step takes in one frame, and one more step, in which all classes weigh 1, gathers
// every path in the last blank. A long transcript goes in strips of a workgroup's width.
//
// Going forward, a step notes which share of each state's weight came from the state before. Going back, those shares
// alone pass on the occupancy: the probability of being in each state.
//
// The including shader gives the arithmetic and `noteOccupancy`. A weight is two numbers, so that its relative accuracy
// does not fall with the number of frames. `join` gives a weight, and the share of it that came from the second of the two.
#switch THREADS u32
#include transcripts
#include team-reduction f32
#include sum
#read input u32
#include elements input
#read table u32
#read summaries vec4f
// Rows of [batch, pairs]: the occupancy that a segment leaves to the one before, and then two for each checkpoint.
// Ahead of them are [batch, 2, steps] weights, which pass from strip to strip.
#update kept vec2f
// [batch, steps, pairs]. They become the occupancy. Absent unless it goes back too.
#update? shares vec2f
#update logProb f32
#param firstStep u32
#param steps u32
// The checkpoints that it starts from and leaves, or NONE.
#param before u32
#param after u32

// A first number this low stands for no path, since an infinity may not be computed with.
const NO_PATH = -1e38;

fn bounded(logFactor: f32) -> f32 { return select(NO_PATH, max(logFactor, NO_PATH), isFinite(logFactor)); }

// The steps whose loads are in flight while as many others are computed.
const AHEAD = 4u;

struct Segment { utterance: u32, frames: u32, length: u32, count: u32, strips: u32 }

var<workgroup> exchange: array<vec2f, 2u * THREADS>;

fn noPath() -> vec2f { return vec2(NO_PATH, SECOND_OF_ONE); }
fn edgeAt(s: Segment, strip: u32) -> u32 { return (2u * s.utterance + strip % 2u) * params.steps; }
fn keptAt(s: Segment, row: u32, pair: u32) -> u32 {
  return 2u * params.batch * params.steps + (row * params.batch + s.utterance) * params.pairs + pair;
}
fn sharesAt(s: Segment, step: u32, pair: u32) -> u32 { return (s.utterance * params.steps + step) * params.pairs + pair; }
fn classOf(s: Segment, pair: u32) -> u32 {
  if (pair >= s.length) { return params.blank; }
  return table_load(classesAt(s.utterance) + pair);
}
fn maySkip(s: Segment, pair: u32) -> bool { return pair > 0u && classOf(s, pair) != classOf(s, pair - 1u); }

// The logarithms of the factors of the blank and of a class.
fn factorsAt(s: Segment, step: u32, which: u32) -> vec2f {
  if (params.firstStep + step >= s.frames) { return vec2f(); }
  let frame = s.utterance * params.frames + params.firstStep + step;
  let summary = summaries_load(frame);
  return vec2(summary.w, input_at(frame * params.classCount + which)) - summary.x;
}

// Gives the weight of the invocation's blank after the segment.
fn advance(s: Segment, strip: u32) -> vec2f {
  let pair = strip * THREADS + local;
  let isReal = pair <= s.length;
  let skips = maySkip(s, pair);
  let which = classOf(s, pair);
  var blank = select(noPath(), vec2(0.0, SECOND_OF_ONE), pair == 0u);
  var label = noPath();
  if (isReal && params.before != NONE) {
    blank = kept[keptAt(s, 1u + 2u * params.before, pair)];
    label = kept[keptAt(s, 2u + 2u * params.before, pair)];
  }
  var next = array<vec2f, AHEAD>();
  #unroll k 4
  next[k] = factorsAt(s, k, which);
  #end
  #loop turn (s.count + AHEAD - 1u) / AHEAD
  let now = next;
  #unroll k 4
  next[k] = factorsAt(s, AHEAD * (turn + 1u) + k, which);
  #end
  #unroll k 4
  let step = AHEAD * turn + k;
  if (step < s.count) {
    exchange[k % 2u * THREADS + local] = label;
    var entering = noPath();
    if (local == 0u && strip > 0u) { entering = kept[edgeAt(s, strip - 1u) + step]; }
    if (local == THREADS - 1u && strip + 1u < s.strips) { kept[edgeAt(s, strip) + step] = label; }
    workgroupBarrier();
    if (local > 0u) { entering = exchange[k % 2u * THREADS + local - 1u]; }
    let toBlank = join(blank, entering);
    let toLabel = join(label, select(blank, toBlank.xy, skips));
    blank = times(toBlank.xy, now[k].x);
    label = times(toLabel.xy, now[k].y);
    if (isReal && params.shares != ABSENT) { shares[sharesAt(s, step, pair)] = vec2(toBlank.z, toLabel.z); }
  }
  #end
  #end
  if (isReal && params.after != NONE) {
    kept[keptAt(s, 1u + 2u * params.after, pair)] = blank;
    kept[keptAt(s, 2u + 2u * params.after, pair)] = label;
  }
  storageBarrier();
  workgroupBarrier();
  return blank;
}

// Weights are relative to each frame's peak, and this puts back what that leaves out.
fn score(s: Segment, lastBlank: vec2f) {
  var sum = Sum();
  for (var frame = local; frame < s.frames; frame += THREADS) { sum = plus(sum, summaries_load(s.utterance * params.frames + frame).z); }
  let logTotals = f32_teamReduce(sum.total, THREADS, 1u, BY_SUM);
  if (local == s.length % THREADS) {
    let found = select(-infinity(), min(logOf(lastBlank) - logTotals, 0.0), lastBlank.x > 0.5 * NO_PATH);
    logProb[s.utterance] = select(found, nan(), isNan(logTotals) || table_load(headerAt(s.utterance) + 2u) != 0u);
  }
  storageBarrier();
}

// Of the step that is `done` before the segment's last.
fn sharesBack(s: Segment, done: u32, pair: u32) -> vec2f {
  if (done >= s.count || pair > s.length) { return vec2f(); }
  return shares[sharesAt(s, s.count - 1u - done, pair)];
}

fn retreat(s: Segment, strip: u32) {
  let pair = strip * THREADS + local;
  let isReal = pair <= s.length;
  let skips = maySkip(s, pair);
  var occupancy = vec2(f32(pair == s.length), 0.0);
  if (isReal && params.firstStep + s.count <= s.frames) { occupancy = kept[keptAt(s, 0u, pair)]; }
  var next = array<vec2f, AHEAD>();
  #unroll k 4
  next[k] = sharesBack(s, k, pair);
  #end
  #loop turn (s.count + AHEAD - 1u) / AHEAD
  let now = next;
  #unroll k 4
  next[k] = sharesBack(s, AHEAD * (turn + 1u) + k, pair);
  #end
  #unroll k 4
  let done = AHEAD * turn + k;
  if (done < s.count) {
    if (isReal) { noteOccupancy(s, s.count - 1u - done, pair, occupancy); }
    let entered = opaque(occupancy.y * now[k].y);
    let skipped = select(0.0, entered, skips);
    let joined = occupancy.x + skipped;
    let toPrevious = opaque(joined * now[k].x);
    exchange[k % 2u * THREADS + local].x = toPrevious;
    var fromNext = 0.0;
    if (local == THREADS - 1u && strip + 1u < s.strips) { fromNext = kept[edgeAt(s, strip + 1u) + done].x; }
    if (local == 0u && strip > 0u) { kept[edgeAt(s, strip) + done].x = toPrevious; }
    workgroupBarrier();
    if (local < THREADS - 1u) { fromNext = exchange[k % 2u * THREADS + local + 1u].x; }
    occupancy = opaque4(vec4(joined - toPrevious, occupancy.y - entered, 0.0, 0.0)).xy + vec2(select(entered, 0.0, skips), fromNext);
  }
  #end
  #end
  if (isReal) { kept[keptAt(s, 0u, pair)] = occupancy; }
  storageBarrier();
  workgroupBarrier();
}

fn run(utterance: u32) {
  let frames = table_load(headerAt(utterance));
  let length = table_load(headerAt(utterance) + 1u);
  if (params.firstStep > frames) { return; }
  let count = min(params.steps, frames + 1u - params.firstStep);
  let s = Segment(utterance, frames, length, count, select(length / THREADS + 1u, 0u, length > frames));
  var lastBlank = noPath();
  for (var strip = 0u; strip < s.strips; strip++) { lastBlank = advance(s, strip); }
  if (params.firstStep + count > frames) { score(s, lastBlank); }
  if (params.shares == ABSENT) { return; }
  for (var strip = s.strips; strip > 0u; strip--) { retreat(s, strip - 1u); }
}
