#pragma once

#if defined(_WIN32)
#include <windows.h>
#else
#include <sys/mman.h>
#endif

#include <cstdint>
#include <new>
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
    void* memory = bytes < kMappedBytes ? ::operator new(bytes, kAlignment, std::nothrow) : map(bytes);
    if (memory) sizes_[memory] = bytes;
    return memory;
  }

  // Returns the bytes freed.
  size_t free(void* memory) {
    const auto entry = sizes_.extract(memory);
    if (!entry) return 0;
    const size_t bytes = entry.mapped();
    bytes < kMappedBytes ? ::operator delete(memory, kAlignment) : unmap(memory, bytes);
    return bytes;
  }

  size_t clear() {
    size_t bytes = 0;
    while (!sizes_.empty()) bytes += free(sizes_.begin()->first);
    return bytes;
  }

 private:
#if defined(_WIN32)
  static void* map(size_t bytes) {
    return VirtualAlloc(nullptr, bytes, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
  }
  static void unmap(void* memory, size_t) { VirtualFree(memory, 0, MEM_RELEASE); }
#else
  static void* map(size_t bytes) {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
#if defined(MADV_HUGEPAGE)
    madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
  }
  static void unmap(void* memory, size_t bytes) { munmap(memory, bytes); }
#endif

  static constexpr std::align_val_t kAlignment{64};
  // From here on, memory goes back to the system when freed, and can have huge pages.
#if defined(__SANITIZE_ADDRESS__)
  static constexpr size_t kMappedBytes = SIZE_MAX;  // The sanitizer guards only what malloc gives.
#else
  static constexpr size_t kMappedBytes = 2 << 20;
#endif

  std::unordered_map<void*, size_t> sizes_;
};

}  // namespace loglik
