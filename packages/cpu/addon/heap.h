#pragma once

#include <stdlib.h>
#include <sys/mman.h>

#include <unordered_map>

namespace loglik {

// An engine's memory. Whatever is left goes with the engine, as when a worker thread ends without disposing
// it.
class Heap {
 public:
  Heap() = default;
  Heap(const Heap&) = delete;
  ~Heap() { clear(); }

  // Aligned to a cache line, or null.
  void* allocate(size_t bytes) {
    void* memory = nullptr;
    if (bytes < kMappedBytes) {
      if (posix_memalign(&memory, 64, bytes) != 0) return nullptr;
    } else {
      memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (memory == MAP_FAILED) return nullptr;
#if defined(MADV_HUGEPAGE)
      madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    }
    sizes_[memory] = bytes;
    return memory;
  }

  // Returns the bytes freed.
  size_t free(void* memory) {
    const auto entry = sizes_.extract(memory);
    if (!entry) return 0;
    const size_t bytes = entry.mapped();
    bytes < kMappedBytes ? ::free(memory) : void(munmap(memory, bytes));
    return bytes;
  }

  size_t clear() {
    size_t bytes = 0;
    while (!sizes_.empty()) bytes += free(sizes_.begin()->first);
    return bytes;
  }

 private:
  // From here on, memory goes back to the system when freed, and can have huge pages.
#if defined(__SANITIZE_ADDRESS__)
  static constexpr size_t kMappedBytes = SIZE_MAX;  // The sanitizer guards only what malloc gives.
#else
  static constexpr size_t kMappedBytes = 2 << 20;
#endif

  std::unordered_map<void*, size_t> sizes_;
};

}  // namespace loglik
