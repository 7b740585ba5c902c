// The plans that NVIDIA's own cuDNN makes for our graphs, on GPUs that are only described to it. A plan shows that the
// graph is accepted and which arithmetic it would use. It does not show that the result is right.

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>

#include "kernels/attention/cuda_cudnn_attention.h"
#include "kernels/conv/cuda_cudnn.h"
#include "tests/kernels/image_shapes.h"
#include "tests/kernels/shapes.h"

namespace floorline::test {
namespace {

using testing::Contains;
using testing::Not;

struct Gpu {
  const char* name;
  int version;
  int multiprocessors;
  int most_shared_bytes;
  int cache_mebibytes;
  int processor_mhz;
  int memory_mhz;
};

constexpr Gpu kGpus[] = {{"A100", 800, 108, 163 << 10, 40, 1410, 1593}, {"H100", 900, 132, 227 << 10, 50, 1980, 2619}};

cuda::CudnnDescriptor description_of(const Gpu& gpu) {
  const std::string text = nlohmann::json{
      {"deviceName", gpu.name},
      {"deviceVer", gpu.version},
      {"multiProcessorCount", gpu.multiprocessors},
      {"maxSharedMemoryPerBlockOptin", gpu.most_shared_bytes},
      {"l2CacheSize", gpu.cache_mebibytes << 20},
      {"smClockRateKHz", gpu.processor_mhz * 1000},
      {"memClockRateKHz", gpu.memory_mhz * 1000},
      {"totalGlobalMem", int64_t{79} << 30},
      {"warpSize", 32},
      {"maxSharedMemoryPerBlock", 48 << 10},
      {"reservedSharedMemoryPerBlock", 1024},
      {"maxRegistersPerSM", 65536},
      {"regsPerBlock", 65536},
      {"maxCtasPerSM", 32},
      {"maxThreadsPerBlock", 1024},
      {"maxThreadsPerSM", 2048},
      {"maxBlockSize", {1024, 1024, 64}},
      {"maxGridSize", {2147483647, 65535, 65535}},
      {"supportCoopLaunch", 1},
      {"pciDeviceId", 0},
      {"isTccDriver", 0},
      {"cudaDeviceId", 0},
      {"driverVer",
       CUDART_VERSION}}.dump();
  return cuda::CudnnDescriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
      .set_all<char>(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, text)
      .finalize();
}

class CudnnPlans : public testing::TestWithParam<Gpu> {
 protected:
  void SetUp() override {
    if (!cuda::cudnn_need().empty()) GTEST_SKIP() << "this test needs " << cuda::cudnn_need();
    if (cuda::cudnn().version() < 90800) GTEST_SKIP() << "this test needs cuDNN 9.8 or later";
  }

  // Throws if there is none.
  static cuda::ConvPlan plan_for(const Conv& op) { return cuda::plan_conv(op, description_of(GetParam())).value(); }
};

INSTANTIATE_TEST_SUITE_P(, CudnnPlans, testing::ValuesIn(kGpus), [](const auto& gpu) { return gpu.param.name; });

TEST_P(CudnnPlans, FuseBothMnistLayersInEveryPrecisionAndKeepFp32OffTensorCores) {
  for (const int images : {1, 16, 64, 10000}) {
    for (const ConvShape& layer : {mnist_conv1(images), mnist_conv2(images)}) {
      SCOPED_TRACE(describe(Op(layer.in(DType::kF32, DType::kF32))));
      for (const DType dtype : kRealTypes) EXPECT_TRUE(plan_for(layer.in(dtype, dtype, true)).fused) << name_of(dtype);

      const cuda::ConvPlan in_fp32 = plan_for(layer.in(DType::kF32, DType::kF32));
      EXPECT_TRUE(in_fp32.fused);
      EXPECT_THAT(in_fp32.plan.notes, Not(Contains(CUDNN_NUMERICAL_NOTE_TENSOR_CORE)));
    }
  }
}

TEST_P(CudnnPlans, UseTensorCoresWhereTheyAreAllowed) {
  for (const DType dtype : kRealTypes)
    EXPECT_THAT(plan_for(mnist_conv2(64).in(dtype, dtype, true)).plan.notes, Contains(CUDNN_NUMERICAL_NOTE_TENSOR_CORE))
        << name_of(dtype);
}

// With fusion off a layer has no ReLU, and with a function that is not fused it is a convolution alone.
TEST_P(CudnnPlans, ExistForEveryShapeOfTheVariantTestsFusedOrNot) {
  std::vector shapes{mnist_conv1(64), mnist_conv2(64)};
  shapes.insert(shapes.end(), std::begin(kConvShapes), std::end(kConvShapes));
  for (ConvShape shape : shapes) {
    for (const Function function : {Function::kIdentity, Function::kRelu, Function::kTanh}) {
      shape.function = function;
      for (const DType dtype : kRealTypes) {
        SCOPED_TRACE(describe(Op(shape.in(dtype, dtype))));
        EXPECT_EQ(plan_for(shape.in(dtype, dtype)).fused, function != Function::kTanh);
      }
    }
  }
}

// Its plans are loaded onto the GPU as they are made, so this stops a step short. Even that needs a driver's functions.
TEST_P(CudnnPlans, HaveEnginesToBeMadeFromForAttentionDenseOrNot) {
  if (cuda::cudnn().version() < 91500) GTEST_SKIP() << "this test needs cuDNN 9.15 or later";
  ASSERT_NE(dlopen(FLOORLINE_DRIVER_STUB, RTLD_NOW), nullptr);
  for (const bool is_dense : {true, false}) {
    Attention op = AttentionShape{256, 2, 128, 12, 64}.in(is_dense ? DType::kF16 : DType::kBF16);
    op.is_dense = is_dense;
    const auto graph = cuda::CudnnDescriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
                           .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, cuda::describe_attention(op))
                           .finalize();
    const auto engines = cuda::CudnnDescriptor(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
                             .set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
                             .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_HEUR_MODE_A)
                             .set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, description_of(GetParam()))
                             .finalize();
    EXPECT_THAT(engines.read_parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                                   engines.count_parts(CUDNN_ATTR_ENGINEHEUR_RESULTS)),
                Not(testing::IsEmpty()));
  }
}

}  // namespace
}  // namespace floorline::test
