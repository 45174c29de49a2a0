// What the shaders of ctcLoss and ctcAlign hand to each other, in one table of words. An utterance has:
//   frames, length, isFaulty    the first two are 0 for a faulty one
//   `pairs` classes, one for each pair of states
// and for a gradient, so that a class's occupancy has a fixed order:
//   `pairs` pairs, in the order of their classes
//   for each class, where it starts in that order and where it ends
#param batch u32
#param frames u32
#param longest u32
#param classCount u32
#param blank u32
// The most pairs of states that an utterance with a path has.
#param pairs u32
#param utteranceWords u32

fn headerAt(utterance: u32) -> u32 { return utterance * params.utteranceWords; }
fn classesAt(utterance: u32) -> u32 { return headerAt(utterance) + 3u; }
fn orderAt(utterance: u32) -> u32 { return classesAt(utterance) + params.pairs; }
fn runsAt(utterance: u32) -> u32 { return orderAt(utterance) + params.pairs; }
