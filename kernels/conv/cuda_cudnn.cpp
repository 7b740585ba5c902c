// y = function(x cross-correlated with the filters + bias), by cuDNN's backend graph API
// Layout:   cuDNN lists dimensions as N, C, H, W whatever their order in memory; the strides say that ours is NHWC.
//           It takes gaps between images but none between filters, so padded filters are copied once, without them.
// Numerics: sums are fp32. The bias and ReLU are fused where an engine exists. Otherwise, and for other functions, a
//           second kernel finishes the stored sums.

#include "kernels/conv/cuda_cudnn.h"

#include <array>
#include <span>

#include "base/error.h"
#include "kernels/conv/cuda_variants.h"
#include "kernels/cuda/status.h"
#include "kernels/cuda/stream.h"

namespace floorline::cuda {
namespace {

// The graph's tensors. Those from kSums on exist only inside a fused engine.
enum TensorId { kX, kFilters, kY, kBias, kSums, kBiasedSums };

CudnnDescriptor tensor(TensorId id, DType dtype, int count, const Image& image, int stride) {
  return describe_tensor(id, dtype, {count, image.channels, image.height, image.width},
                         {stride, 1, image.offset(0, 1, 0), image.offset(0, 0, 1)}, kBufferAlignment)
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, id >= kSums)
      .finalize();
}

CudnnDescriptor result(TensorId id, const Conv& op) {
  return tensor(id, id == kY ? op.y.dtype : DType::kF32, op.y.rows, op.output(), op.y.stride);
}

CudnnDescriptor convolution(const Conv& op, const CudnnDescriptor& sums) {
  const CudnnDescriptor settings = CudnnDescriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
                                       .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_CROSS_CORRELATION)
                                       .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_DATA_FLOAT)
                                       .set<int64_t>(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 2)
                                       .set<int64_t>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {op.padding, op.padding})
                                       .set<int64_t>(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {op.padding, op.padding})
                                       .set<int64_t>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {1, 1})
                                       .set<int64_t>(CUDNN_ATTR_CONVOLUTION_DILATIONS, {1, 1})
                                       .finalize();
  const Image window{op.input.channels, op.side, op.side};
  return CudnnDescriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, settings)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, tensor(kX, op.x.dtype, op.x.rows, op.input, op.x.stride))
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
           tensor(kFilters, op.weight.dtype, op.filters, window, window.size()))
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, sums)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 1.0F)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 0.0F)
      .finalize();
}

// Not finalized, since some modes take a second input.
CudnnDescriptor pointwise(cudnnPointwiseMode_t mode, const CudnnDescriptor& from, const CudnnDescriptor& to) {
  const CudnnDescriptor settings = CudnnDescriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
                                       .set(CUDNN_ATTR_POINTWISE_MODE, mode)
                                       .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_DATA_FLOAT)
                                       .finalize();
  return CudnnDescriptor(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, settings)
      .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, from)
      .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, to);
}

std::vector<CudnnDescriptor> fused_operations(const Conv& op) {
  const bool relu = op.function == Function::kRelu;
  const CudnnDescriptor sums = result(kSums, op);
  const CudnnDescriptor biased = result(relu ? kBiasedSums : kY, op);
  const CudnnDescriptor bias = tensor(kBias, op.bias.dtype, 1, {op.filters, 1, 1}, op.filters);

  std::vector operations{
      convolution(op, sums),
      pointwise(CUDNN_POINTWISE_ADD, sums, biased).set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, bias).finalize()};
  if (relu) operations.push_back(pointwise(CUDNN_POINTWISE_RELU_FWD, biased, result(kY, op)).finalize());
  return operations;
}

// Null if they have no padding.
Buffer copy_without_padding(const Operand& filters, const DeviceInfo& device) {
  if (filters.stride == filters.width) return nullptr;
  const size_t row_bytes = filters.width * size_of(filters.dtype);
  const std::unique_ptr<Stream> stream = make_stream(device.index);
  void* memory = nullptr;
  check(cudaMalloc(&memory, filters.rows * row_bytes), "allocating memory for filters");
  Buffer copy(static_cast<std::byte*>(memory), cudaFree);
  check(cudaMemcpy2DAsync(memory, row_bytes, filters.data, filters.stride * size_of(filters.dtype), row_bytes,
                          filters.rows, cudaMemcpyDeviceToDevice, static_cast<cudaStream_t>(stream->handle())),
        "copying filters");
  stream->synchronize();
  return copy;
}

struct PreparedConv : Prepared, ConvPlan {
  PreparedConv(ConvPlan plan, Buffer filters) : ConvPlan(std::move(plan)), dense_filters(std::move(filters)) {}

  Buffer dense_filters;
};

}  // namespace

std::optional<ConvPlan> plan_conv(const Conv& op, const CudnnTarget& target) {
  const CudnnLimits limits{op.x.dtype, op.allow_tf32, conv_cudnn_workspace_bytes(op, {})};
  if (op.function == Function::kIdentity || op.function == Function::kRelu)
    if (const auto plan = find_cudnn_plan(fused_operations(op), target, limits)) return ConvPlan{*plan, true};
  if (const auto plan = find_cudnn_plan(std::array{convolution(op, result(kY, op))}, target, limits))
    return ConvPlan{*plan, false};
  return std::nullopt;
}

Support supports_conv_cudnn(const Conv& op, const DeviceInfo& device) {
  if (op.x.dtype == DType::kBF16 && device.compute_capability < 80) return needs("compute capability 8.0 for bf16");
  return cudnn_need().empty() ? supported() : needs(cudnn_need());
}

// The hungriest engines that are worth having copy the operands into a layout of their own.
size_t conv_cudnn_workspace_bytes(const Conv& op, const DeviceInfo&) {
  size_t bytes = 1 << 20;
  for (const Operand& operand : {op.x, op.weight, op.y})
    bytes += size_of(operand.dtype) * operand.rows * operand.stride;
  return round_up(bytes, kBufferAlignment);
}

std::shared_ptr<const Prepared> prepare_conv_cudnn(const Conv& op, const DeviceInfo& device, int) {
  select_device(device.index);
  const CudnnLock lock = lock_cudnn(device);
  check(cudnn().set_stream(lock.handle, nullptr), "setting the stream");  // Its last stream may be gone.
  std::optional<ConvPlan> plan = plan_conv(op, lock.handle);
  if (!plan)
    fail("cuDNN has no engine for {} {}x{} filters over {} {}x{}x{} images on {}. Pass --kernels conv=implicit_gemm.",
         op.filters, op.side, op.side, name_of(op.x.dtype), op.input.channels, op.input.height, op.input.width,
         device.name);
  return std::make_shared<PreparedConv>(std::move(*plan), copy_without_padding(op.weight, device));
}

void launch_conv_cudnn(const Conv& op, const LaunchContext& context) {
  const auto& conv = static_cast<const PreparedConv&>(*context.prepared);
  void* const filters = conv.dense_filters ? conv.dense_filters.get() : op.weight.data;
  const std::array tensors{op.x.data, filters, op.y.data, op.bias.data};  // In the order of TensorId.
  launch_cudnn_plan(conv.plan, std::span(tensors).first(conv.fused ? kSums : kBias), context);
  if (!conv.fused) launch_bias_and_function(op, context);
}

}  // namespace floorline::cuda
