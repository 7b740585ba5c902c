// A linear layer's gradients at an odd width, such as a vocabulary's.

#include <gtest/gtest.h>

#include "kernels/workbench/reference_check.h"
#include "kernels/workbench/shape_text.h"
#include "tests/emulator/cublas_lt.h"
#include "tests/support/devices.h"

namespace floorline::test {
namespace {

using PaddedGradients = CudaTest;

// The check fills all padding with NaN, and guards the memory after the output's.
TEST_F(PaddedGradients, GetCublasLtsFastKernelsAndSumNoPadding) {
  const int slow_before = emulator::slow_products();
  for (const Op& kind : {Op(LinearInputGradient{}), Op(LinearWeightGradient{})}) {
    for (const Precision precision : {Precision::kTf32, Precision::kFp16, Precision::kBf16}) {
      for (const char* shape : {"19x24x81", "3x7x2+add", "33x16x47+add"}) {
        const Op op = parse_shape(kind, shape, precision, DeviceKind::kCuda);
        const Kernel kernel = kernels_for(op, DeviceKind::kCuda).front();
        ASSERT_EQ(kernel.name, "cublaslt");
        EXPECT_EQ(ReferenceCheck(op).run(kernel, *device).fault, std::nullopt) << shape;
      }
    }
  }
  EXPECT_EQ(emulator::slow_products(), slow_before);
}

}  // namespace
}  // namespace floorline::test
