// The convolution on machines whose cuDNN is missing or fuses nothing, and the rules that the stand-in enforces.

#include <gmock/gmock.h>

#include <cstdlib>
#include <iostream>

#include "kernels/conv/cuda_cudnn.h"
#include "kernels/workbench/check.h"
#include "tests/emulator/machine.h"
#include "tests/kernels/image_shapes.h"
#include "tests/kernels/shapes.h"
#include "tests/support/devices.h"
#include "tests/support/errors.h"

namespace floorline::test {
namespace {

using cuda::CudnnDescriptor;
using emulator::machine;
using testing::HasSubstr;

class CudnnStandIn : public CudaTest {
 protected:
  ~CudnnStandIn() override { machine().cudnn_fuses = true; }

  std::optional<cuda::ConvPlan> plan_for(const Conv& op) const {
    return cuda::plan_conv(op, cuda::lock_cudnn(device->info()).handle);
  }

  const Kernel kernel = kernels_for(Conv{}, DeviceKind::kCuda).front();
};

TEST_F(CudnnStandIn, WithNoFusedEngineASecondKernelFinishes) {
  EXPECT_TRUE(plan_for(mnist_conv1(1).in(DType::kF32, DType::kF32)).value().fused);
  machine().cudnn_fuses = false;
  for (const ConvShape& shape : kConvShapes) {
    for (const DType dtype : kRealTypes) {
      const Conv op = shape.in(dtype, dtype);
      EXPECT_FALSE(plan_for(op).value().fused);
      EXPECT_EQ(find_fault(op, kernel, *device), std::nullopt) << describe(op);
    }
  }
}

// In a process of its own, since the library is looked for only once.
TEST_F(CudnnStandIn, WithNoLibraryTheHandWrittenVariantServes) {
  const auto report = [&] {
    machine().libraries.erase("libcudnn.so.9");
    const Conv op = mnist_conv1(1).in(DType::kF32, DType::kF32);
    for (const Kernel& variant : kernels_for(op, DeviceKind::kCuda)) {
      const Support support = variant.supports(op, device->info());
      std::cerr << variant.name << ": " << (support ? find_fault(op, variant, *device).value_or("right") : support.need)
                << "\n";
    }
    std::exit(testing::Value(device->versions(), testing::Contains(testing::Key("cudnn"))));
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(report(), testing::ExitedWithCode(0), "cudnn: libcudnn.so.9: install .*\nimplicit_gemm: right");
}

TEST_F(CudnnStandIn, RefusesADescriptorThatIsMistypedOrIncomplete) {
  CudnnDescriptor tensor(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  EXPECT_THAT(error_of([&] { tensor.set(CUDNN_ATTR_TENSOR_UNIQUE_ID, true); }), HasSubstr("expected type"));
  EXPECT_THAT(error_of([&] { tensor.set<int64_t>(CUDNN_ATTR_TENSOR_STRIDES, {1, 1}); }), HasSubstr("found 2 values"));
  EXPECT_THAT(error_of([&] { tensor.set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_POINTWISE_ADD); }), HasSubstr("not modelled"));
  EXPECT_THAT(error_of([&] { tensor.finalize(); }), HasSubstr("is not set"));
  CudnnDescriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  EXPECT_THAT(error_of([&] { operation.set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, tensor); }),
              HasSubstr("not finalized"));
}

TEST_F(CudnnStandIn, RefusesAGraphWhoseTensorsDisagree) {
  Conv op = mnist_conv1(2).in(DType::kF16, DType::kF16);
  op.bias.dtype = DType::kF32;
  EXPECT_THAT(error_of([&] { plan_for(op); }), HasSubstr("must be of x's type"));
  op.y.rows = 1;
  EXPECT_THAT(error_of([&] { plan_for(op); }), HasSubstr("y's shape does not follow"));
}

TEST_F(CudnnStandIn, HoldsALaunchToWhatThePlanWasPromised) {
  const auto fault_after = [&](const std::function<void(Conv&, LaunchContext&)>& spoil) {
    Kernel spoiled = kernel;
    spoiled.launch = [&](Op op, LaunchContext context) {
      spoil(std::get<Conv>(op), context);
      kernel.launch(op, context);
    };
    return find_fault(mnist_conv1(2).in(DType::kF16, DType::kF16), spoiled, *device).value_or("(no fault)");
  };
  EXPECT_THAT(fault_after([](Conv& op, auto&) { op.x.data = op.x.row<char>(0) + 16; }), HasSubstr("not aligned"));
  EXPECT_THAT(fault_after([](Conv& op, auto&) { op.x.data = op.bias.data; }), HasSubstr("not within one device"));
  EXPECT_THAT(fault_after([](Conv&, auto& context) { context.workspace = nullptr; }), HasSubstr("workspace"));
}

}  // namespace
}  // namespace floorline::test
