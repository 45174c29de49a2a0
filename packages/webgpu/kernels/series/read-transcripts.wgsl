// A workgroup checks an utterance's transcript, and fills in its part of the table.
#switch THREADS u32
#include transcripts
#include label
#include operand inputLengths
#include operand targetLengths
#write table u32
// These two are filled with -1.
#write? path i32
#write? spans i32
#record? faults atomic<u32>
#param faultWord u32
#param sorts bool

var<workgroup> paddedLength: atomic<u32>;
var<workgroup> faultCount: atomic<u32>;

fn report(index: u32) {
  atomicAdd(&faultCount, 1u);
  if (params.faults != ABSENT) { atomicMax(&faults[params.faultWord], ~index); }
}

fn sortByClass(utterance: u32, length: u32) {
  for (var pair = local; pair < length; pair += THREADS) {
    let mine = table[classesAt(utterance) + pair];
    // The pairs of a lower class, those of the same, and those of the same that come earlier.
    var counts = vec3u();
    #loop other length
    let theirs = table[classesAt(utterance) + other];
    counts += vec3u(vec3(theirs < mine, theirs == mine, (theirs == mine) & (other < pair)));
    #end
    table[orderAt(utterance) + counts.x + counts.z] = pair;
    if (counts.z == 0u) {
      table[runsAt(utterance) + 2u * mine] = counts.x;
      table[runsAt(utterance) + 2u * mine + 1u] = counts.x + counts.y;
    }
  }
}

fn run(utterance: u32) {
  let first = utterance * params.longest;
  for (var i = local; i < params.longest; i += THREADS) {
    if (params.targetLengths == ABSENT && labelAt(first + i) != IGNORED) { atomicMax(&paddedLength, i + 1u); }
  }
  workgroupBarrier();
  var frames = vec2(params.frames, 0u);
  var length = vec2(atomicLoad(&paddedLength), 0u);
  if (params.inputLengths != ABSENT) { frames = inputLengths_integer(utterance); }
  if (params.targetLengths != ABSENT) { length = targetLengths_integer(utterance); }
  let isBad = vec2(frames.y != 0u || frames.x > params.frames, length.y != 0u || length.x > params.longest);
  if (local == 0u && any(isBad)) { report(select(params.batch, 0u, isBad.x) + utterance); }

  for (var i = local; i < select(length.x, 0u, any(isBad)); i += THREADS) {
    let label = labelAt(first + i);
    if (label >= params.classCount || label == params.blank) { report(2u * params.batch + first + i); }
    if (i < params.pairs) { table[classesAt(utterance) + i] = label; }
  }
  for (var i = local; i < 2u * params.classCount * params.sorts; i += THREADS) { table[runsAt(utterance) + i] = 0u; }
  if (params.path != ABSENT) {
    for (var i = local; i < params.frames; i += THREADS) { path[utterance * params.frames + i] = -1; }
    for (var i = local; i < 2u * params.longest; i += THREADS) { spans[2u * first + i] = -1; }
  }
  workgroupBarrier();
  storageBarrier();
  let isFaulty = atomicLoad(&faultCount) != 0u;
  if (local == 0u) {
    table[headerAt(utterance)] = select(frames.x, 0u, isFaulty);
    table[headerAt(utterance) + 1u] = select(length.x, 0u, isFaulty);
    table[headerAt(utterance) + 2u] = u32(isFaulty);
  }
  if (params.sorts != 0u && !isFaulty && length.x <= frames.x) { sortByClass(utterance, length.x); }
}
