#include "transcripts.h"

#include "../common/integers.h"

namespace loglik::LOGLIK_ISA {
namespace {

Index clamped_length(Typed lengths, Index index, Index most) {
  return lengths ? Index(max<int64_t>(0, min<int64_t>(integer_at(lengths, index), most))) : most;
}

}  // namespace

Utterance Transcripts::utterance(Index index) const {
  Index length = clamped_length(target_lengths, index, longest);
  if (!target_lengths) {
    while (length > 0 && integer_at(labels.array, index * longest + length - 1) == labels.ignore_index)
      length--;
  }
  return {index, index * frames, clamped_length(input_lengths, index, frames), length};
}

void Transcripts::read_labels(Index* to, const Utterance& utterance) const {
  Tally unused;
  labels.decode(to, utterance.index * longest, utterance.length, unused);
  for (Index i = 0; i < utterance.length; i++) to[i] = max<Index>(to[i], 0);
}

bool Transcripts::check(Context& context) const {
  const auto are_within = [&](Typed lengths, Index most, Index first_index) {
    for (Index i = 0; lengths && i < batch; i++) {
      const int64_t length = integer_at(lengths, i);
      if (length < 0 || length > most) return context.fault_label(first_index + i, length), false;
    }
    return true;
  };
  if (!are_within(input_lengths, frames, 0) || !are_within(target_lengths, longest, batch)) return false;

  for (Index index = 0; index < batch; index++) {
    for (Index i = index * longest, end = i + utterance(index).length; i < end; i++) {
      const int64_t label = integer_at(labels.array, i);
      if (label < 0 || label >= labels.classes || label == blank || label == labels.ignore_index)
        return context.fault_label(2 * batch + i, label), false;
    }
  }
  return true;
}

}  // namespace loglik::LOGLIK_ISA
