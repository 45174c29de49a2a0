// A small upload, which comes with the launch. Unlike a copy, it leaves no gap between the kernels around it.
#include "kernel.cuh"

// @arguments
struct StoreWordsArguments {
  uint32_t* to;
  int32_t count;  // @length words
  uint32_t words[64];
};

DEVICE void storeWords(const StoreWordsArguments& args) {
  if (threadIdx.x < args.count) args.to[threadIdx.x] = args.words[threadIdx.x];
}

// @kernels StoreWordsArguments: storeWords
KERNEL(storeWords_uint32, 64, 1, StoreWordsArguments, storeWords)
