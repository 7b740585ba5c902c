#pragma once

#include "weights/dtype.h"

namespace floorline {

// On CUDA this is the type of weights and activations. The CPU keeps activations in fp32, and narrows the weights that
// are matrices. With a Bf16Unit it also rounds both factors of a bf16 product. Norm statistics, softmax and
// accumulators are fp32 everywhere.
enum class Precision { kFp32, kTf32, kFp16, kBf16 };

constexpr DType storage_type(Precision precision) {
  if (precision == Precision::kFp16) return DType::kF16;
  return precision == Precision::kBf16 ? DType::kBF16 : DType::kF32;
}

}  // namespace floorline
