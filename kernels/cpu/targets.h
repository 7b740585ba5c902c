#pragma once

// Include this before any Highway header. A file that sets HWY_TARGET_INCLUDE is compiled once for each instruction
// set left here (AVX-512, AVX2, SSE4, NEON and plain C++), and the best is picked when the program runs.
// Scalable vectors are out because they cannot be kept in arrays; the rest add nothing that fp32 code uses.
#define HWY_DISABLED_TARGETS ((HWY_AVX3 - 1) | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)

// For a lambda that handles vectors.
#define FLOORLINE_INLINED HWY_ATTR __attribute__((always_inline))

// A launch function that calls the best compiled version of one given to HWY_EXPORT.
#define FLOORLINE_DISPATCH(function) \
  [](const auto& op, const LaunchContext& context) { HWY_DYNAMIC_DISPATCH(function)(op, context); }
