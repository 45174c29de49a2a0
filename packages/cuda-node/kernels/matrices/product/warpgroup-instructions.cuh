// Barriers in shared memory, bulk tensor copies and warpgroup products, which only sm_90a has.
#pragma once

#include "../../common/real.cuh"

// What cuTensorMapEncodeTiled writes.
// @arguments
struct alignas(64) TensorMap {
  uint32_t words[32];
};

using SharedAddress = unsigned;

DEVICE SharedAddress sharedAddress(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// A phase ends when every thread that is expected has arrived, and every byte that is expected has landed.
struct Barrier {
  SharedAddress address;

  DEVICE void initialise(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals) : "memory");
  }
  DEVICE void arriveExpecting(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
  }
  DEVICE void arriveInBlock(int rank) const {
    asm volatile(
        "{ .reg .b32 remote;\n"
        "mapa.shared::cluster.u32 remote, %0, %1;\n"
        "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(address),
        "r"(rank)
        : "memory");
  }
  DEVICE void await(int parity) const {
    asm volatile(
        "{ .reg .pred done;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra again; }" ::"r"(address),
        "r"(parity)
        : "memory");
  }
};

DEVICE void publishBarriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

DEVICE void syncWarpgroup(int group) { asm volatile("bar.sync %0, 128;" ::"r"(group + 1) : "memory"); }

// Two warpgroups take turns.
DEVICE void awaitTurn(int group) { asm volatile("bar.sync %0, 256;" ::"r"(group + 3) : "memory"); }
DEVICE void giveTurn(int group) { asm volatile("bar.arrive %0, 256;" ::"r"(group + 3) : "memory"); }

template <int Count>
DEVICE void shrinkRegisters() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}
template <int Count>
DEVICE void growRegisters() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

// The box whose corner is `at`, innermost axis first. What lies outside the tensor reads as 0.
DEVICE void loadBox(SharedAddress to, const TensorMap& map, int3 at, Barrier landed) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(to),
      "l"(&map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(landed.address)
      : "memory");
}

// The same, to the same place in both blocks of a cluster.
DEVICE void loadBoxForPair(SharedAddress to, const TensorMap& map, int3 at, Barrier landed) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
      "l"(&map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(landed.address), "h"(uint16_t(3))
      : "memory");
}

// Lets a bulk copy see what this thread has written to shared memory.
DEVICE void publishToBulkCopies() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

DEVICE void storeBox(const TensorMap& map, int3 at, SharedAddress from, bool adds) {
  if (adds) {
    asm volatile(
        "cp.reduce.async.bulk.tensor.3d.global.shared::cta.add.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(
            &map),
        "r"(at.x), "r"(at.y), "r"(at.z), "r"(from)
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(&map),
        "r"(at.x), "r"(at.y), "r"(at.z), "r"(from)
        : "memory");
  }
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

// Until all but this thread's newest `Pending` stores have read their boxes.
template <int Pending>
DEVICE void awaitBoxesRead() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

DEVICE void openProductGroup() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
DEVICE void closeProductGroup() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int Pending>
DEVICE void awaitProductGroups() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// Keeps the compiler from moving a use of the sums across the wait for them.
template <int N>
DEVICE void pin(float (&sums)[N]) {
#pragma unroll
  for (int i = 0; i < N; i++) asm volatile("" : "+f"(sums[i])::"memory");
}

#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_32(i) SUMS_16(i), SUMS_16(i + 16)
#define SUMS_64(i) SUMS_32(i), SUMS_32(i + 32)
#define SUMS_128(i) SUMS_64(i), SUMS_64(i + 64)
#define TEN(tens)                                                                                            \
  ",%" #tens "0,%" #tens "1,%" #tens "2,%" #tens "3,%" #tens "4,%" #tens "5,%" #tens "6,%" #tens "7,%" #tens \
  "8,%" #tens "9"
#define FIRST_30 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9" TEN(1) TEN(2)
#define FIRST_60 FIRST_30 TEN(3) TEN(4) TEN(5)
#define FIRST_120 FIRST_60 TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11)
#define WGMMA_OF(type, shape, registers, operands, flag, transposes, ...)                                \
  asm volatile("{ .reg .pred adds; setp.ne.b32 adds, " flag                                              \
               ", 0;\n"                                                                                  \
               "wgmma.mma_async.sync.aligned." shape ".f32." type "." type " {" registers "}, " operands \
               ", adds, 1, 1, " transposes "; }"                                                         \
               : __VA_ARGS__                                                                             \
               : "l"(left), "l"(right), "r"(int(adds)), "n"(int(TransposesLeft)), "n"(int(TransposesRight)))
#define WGMMA(...)                            \
  if constexpr (std::is_same_v<T, Float16>) { \
    WGMMA_OF("f16", __VA_ARGS__);             \
  } else {                                    \
    WGMMA_OF("bf16", __VA_ARGS__);            \
  }

// Starts a warpgroup's product of 64×16 by 16×2N, whose operands are descriptors of shared memory. With g =
// lane / 4 and t = lane % 4, sums[4j + 2h + i] is at row 16 · warp + 8h + g and column 8j + 2t + i.
template <class T, bool TransposesLeft, bool TransposesRight, int N>
DEVICE void startProduct(float (&sums)[N], uint64_t left, uint64_t right, bool adds) {
  if constexpr (N == 32) {
    WGMMA("m64n64k16", FIRST_30 ",%30,%31", "%32, %33", "%34", "%35, %36", SUMS_32(0))
  } else if constexpr (N == 96) {
    WGMMA("m64n192k16", FIRST_60 TEN(6) TEN(7) TEN(8) ",%90,%91,%92,%93,%94,%95", "%96, %97", "%98",
          "%99, %100", SUMS_64(0), SUMS_32(64))
  } else {
    WGMMA("m64n256k16", FIRST_120 ",%120,%121,%122,%123,%124,%125,%126,%127", "%128, %129", "%130",
          "%131, %132", SUMS_128(0))
  }
}
