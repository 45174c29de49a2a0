// The NVIDIA driver, loaded at run time so that the addon itself loads without one.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <stdexcept>
#include <string>

// cuda.h maps several of these names to versioned symbols, which the extra level of macro picks up.
#define DRIVER_FUNCTIONS(X)    \
  X(cuInit)                    \
  X(cuDriverGetVersion)        \
  X(cuGetErrorName)            \
  X(cuGetErrorString)          \
  X(cuDeviceGet)               \
  X(cuDeviceGetCount)          \
  X(cuDeviceGetName)           \
  X(cuDeviceGetAttribute)      \
  X(cuDeviceTotalMem)          \
  X(cuDevicePrimaryCtxRetain)  \
  X(cuDevicePrimaryCtxRelease) \
  X(cuCtxPushCurrent)          \
  X(cuCtxPopCurrent)           \
  X(cuStreamCreate)            \
  X(cuStreamDestroy)           \
  X(cuStreamSynchronize)       \
  X(cuEventCreate)             \
  X(cuEventDestroy)            \
  X(cuEventRecord)             \
  X(cuEventQuery)              \
  X(cuEventSynchronize)        \
  X(cuMemAlloc)                \
  X(cuMemFree)                 \
  X(cuMemAllocAsync)           \
  X(cuMemFreeAsync)            \
  X(cuMemHostAlloc)            \
  X(cuMemFreeHost)             \
  X(cuMemcpyHtoDAsync)         \
  X(cuMemcpyDtoHAsync)         \
  X(cuMemcpyDtoDAsync)         \
  X(cuPointerGetAttribute)     \
  X(cuModuleLoadData)          \
  X(cuModuleUnload)            \
  X(cuModuleGetFunction)       \
  X(cuFuncGetAttribute)        \
  X(cuFuncSetAttribute)        \
  X(cuFuncGetParamInfo)        \
  X(cuTensorMapEncodeTiled)    \
  X(cuLaunchKernelEx)
#define SYMBOL_NAME(name) #name

struct DriverError : std::runtime_error {
  CUresult result;
  DriverError(CUresult code, const std::string& message) : std::runtime_error(message), result(code) {}
};

struct DriverApi {
#define DECLARE(name) decltype(&::name) name = nullptr;
  DRIVER_FUNCTIONS(DECLARE)
#undef DECLARE

  DriverApi() {
    void* library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library) throw DriverError(CUDA_ERROR_NO_DEVICE, dlerror());
#define LOAD(name) name = reinterpret_cast<decltype(name)>(find(library, SYMBOL_NAME(name)));
    DRIVER_FUNCTIONS(LOAD)
#undef LOAD
  }

 private:
  static void* find(void* library, const std::string& name) {
    if (void* symbol = dlsym(library, name.c_str())) return symbol;
    throw DriverError(CUDA_ERROR_NOT_SUPPORTED, "the driver is too old to have " + name);
  }
};

inline const DriverApi& driver() {
  static const DriverApi api;
  return api;
}

inline void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  const char *name = nullptr, *text = nullptr;
  driver().cuGetErrorName(result, &name);
  driver().cuGetErrorString(result, &text);
  throw DriverError(result,
                    std::string(text ? text : "unknown error") + " (" + (name ? name : "no name") + ")");
}
