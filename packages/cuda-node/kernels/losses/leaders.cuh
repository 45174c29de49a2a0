// The greatest logits that a warp has seen, in order. Lane l holds places l and 32 + l.
#pragma once

#include "../common/real.cuh"

template <class C>
struct Leader {
  C logit;
  int index;

  // Behind every class.
  DEVICE static Leader none() { return {-C(INFINITY), INT32_MAX}; }
  // NaN counts as -Infinity.
  DEVICE static Leader of(C logit, int index) { return {fmax(logit, -C(INFINITY)), index}; }

  DEVICE bool beats(Leader other) const {
    return (logit > other.logit) | ((logit == other.logit) & (index < other.index));
  }
  // A choice between two structs would move them to local memory.
  DEVICE Leader unless(bool isReplaced, Leader other) const {
    return {isReplaced ? other.logit : logit, isReplaced ? other.index : index};
  }
  DEVICE Leader ofLane(int lane) const {
    return {__shfl_sync(kWholeWarp, logit, lane), __shfl_sync(kWholeWarp, index, lane)};
  }
};

// The lane to look at next, of the `wanted` ones. Taking great values first spares the others their turn.
template <class C>
DEVICE int nextLane(unsigned wanted, C value) {
  const int bits = __float_as_int(float(value)), ordered = bits < 0 ? ~(bits & INT32_MAX) : bits;
  const int key = wanted >> laneIndex() & 1 ? (ordered & ~31) | (31 - laneIndex()) : INT32_MIN;
  return 31 - (warpMax(key) & 31);
}

template <class C>
struct Leaders {
  const int top;
  Leader<C> low = Leader<C>::none(), high = low;
  // In place `top` - 1.
  Leader<C> last = low;

  DEVICE explicit Leaders(int top) : top(top) {}

  // Every lane gives the same one.
  DEVICE void insert(Leader<C> entrant) {
    const int lane = laneIndex();
    const Leader<C> lowBefore = low.ofLane(lane - 1);
    if (top > 32) {
      const Leader<C> highBefore = high.ofLane(lane - 1), before = highBefore.unless(lane == 0, lowBefore);
      high = high.unless(entrant.beats(high), entrant.unless(entrant.beats(before), before));
    }
    low = low.unless(entrant.beats(low), entrant.unless((lane > 0) & entrant.beats(lowBefore), lowBefore));
    last = low.unless(top > 32, high).ofLane(top - 1);
  }

  // Each lane gives its own. True if any of them gets a place.
  DEVICE bool offer(Leader<C> mine) {
    unsigned wanted = __ballot_sync(kWholeWarp, mine.beats(last));
    if (!wanted) return false;
    do {
      const int lane = nextLane(wanted, mine.logit);
      insert(mine.ofLane(lane));
      wanted &= __ballot_sync(kWholeWarp, mine.beats(last)) & ~(1u << lane);
    } while (wanted);
    return true;
  }

  // Calls visit(place, leader) in the lane that holds each.
  template <class Visit>
  DEVICE void forEach(Visit visit) const {
    if (laneIndex() < top) visit(laneIndex(), low);
    if (32 + laneIndex() < top) visit(32 + laneIndex(), high);
  }
};
