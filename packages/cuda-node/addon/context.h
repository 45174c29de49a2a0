// One backend's hold on a device's primary context, and everything that it made there.
#pragma once

#include <chrono>
#include <unordered_set>
#include <vector>

#include "driver-api.h"

// Leaves the thread's own context as it was, since other libraries may share the thread.
class Current {
 public:
  explicit Current(CUcontext context) : pushed_(driver().cuCtxPushCurrent(context) == CUDA_SUCCESS) {}
  Current(const Current&) = delete;
  ~Current() {
    CUcontext popped;
    if (pushed_) driver().cuCtxPopCurrent(&popped);
  }

 private:
  bool pushed_;
};

struct Context {
  CUdevice device = 0;
  CUcontext handle = nullptr;
  CUstream stream;
  // Large reads leave on this one, so that they hold up no kernel.
  CUstream readStream = nullptr;
  // Pinned host memory for small reads.
  void* staging = nullptr;
  bool hasMemoryPools = false;
  std::unordered_set<CUdeviceptr> allocations;
  std::vector<CUmodule> modules;
  std::vector<CUfunction> kernels;
  std::vector<CUevent> events;

  Context(int ordinal, CUstream workStream) : stream(workStream) {
    check(driver().cuDeviceGet(&device, ordinal));
    check(driver().cuDevicePrimaryCtxRetain(&handle, device));
  }

  Context(const Context&) = delete;

  // Results are ignored: a lost device fails them all, and there is no one left to tell.
  ~Context() {
    {
      const Current current(handle);
      // The caller may have destroyed their stream by now, so this does not use it.
      for (CUdeviceptr pointer : allocations) driver().cuMemFree(pointer);
      for (CUmodule module : modules) driver().cuModuleUnload(module);
      for (CUevent event : events) driver().cuEventDestroy(event);
      if (staging) driver().cuMemFreeHost(staging);
      if (readStream) driver().cuStreamDestroy(readStream);
    }
    driver().cuDevicePrimaryCtxRelease(device);
  }

  int attribute(CUdevice_attribute which) const {
    int value = 0;
    check(driver().cuDeviceGetAttribute(&value, which, device));
    return value;
  }

  // Ordered with the stream where the device allows, so that neither call waits for queued work.
  CUdeviceptr allocate(size_t bytes) {
    CUdeviceptr pointer = 0;
    check(hasMemoryPools ? driver().cuMemAllocAsync(&pointer, bytes, stream)
                         : driver().cuMemAlloc(&pointer, bytes));
    allocations.insert(pointer);
    return pointer;
  }

  void free(CUdeviceptr pointer) {
    allocations.erase(pointer);
    if (hasMemoryPools)
      driver().cuMemFreeAsync(pointer, stream);
    else
      driver().cuMemFree(pointer);
  }

  // Spins first, as CUDA itself does by default: waking from sleep can take a millisecond.
  static void await(CUevent event) {
    const auto limit = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
    while (driver().cuEventQuery(event) == CUDA_ERROR_NOT_READY && std::chrono::steady_clock::now() < limit) {
    }
    check(driver().cuEventSynchronize(event));
  }

  // Waits for the event, then copies `bytes` (which may be 0) to the host. Safe on any thread.
  void fetch(CUevent event, void* to, CUdeviceptr from, size_t bytes) const {
    const Current current(handle);
    await(event);
    if (bytes == 0) return;
    check(driver().cuMemcpyDtoHAsync(to, from, bytes, readStream));
    check(driver().cuStreamSynchronize(readStream));
  }
};
