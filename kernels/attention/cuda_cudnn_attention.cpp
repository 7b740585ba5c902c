// y = softmax(scale * q · kᵀ) · v, by cuDNN's fused attention
// Layout:   cuDNN lists dimensions as sequence, head, token, column. A dense batch is read where it lies. Any other is
//           first copied into a rectangle in the workspace, at the cost of two more kernels.
// Numerics: as for tensor_core.

#include "kernels/attention/cuda_cudnn_attention.h"

#include <array>
#include <map>
#include <tuple>

#include "base/error.h"
#include "kernels/attention/cuda_variants.h"
#include "kernels/attention/rectangle.h"
#include "kernels/cuda/status.h"

namespace floorline::cuda {
namespace {

enum AttentionTensor { kQueries, kKeys, kValues, kResult, kScale, kQueryCounts, kKeyCounts, kTensorCount };

constexpr size_t kEngineWorkspaceBytes = 1 << 20;

// It lies after the engine's part of the workspace. Also returns where it ends.
std::pair<Rectangle, size_t> rectangle_in(std::byte* workspace, const Attention& op) {
  size_t end = kEngineWorkspaceBytes;
  if (op.is_dense) return {{op.q, op.k, op.v, op.y}, end};
  const Operand rows = matrix(op.y.dtype, op.sequences() * op.longest, op.y.width);
  const Operand counts = matrix(DType::kI32, op.sequences(), 1);
  Rectangle copy{rows, rows, rows, rows, counts, counts};
  for (Operand* operand : {&copy.q, &copy.k, &copy.v, &copy.y, &copy.query_counts, &copy.key_counts}) {
    if (workspace) operand->data = workspace + end;
    end += operand->aligned_bytes();
  }
  return {copy, end};
}

// Not finalized.
CudnnDescriptor attention_tensor(AttentionTensor id, DType dtype, std::initializer_list<int64_t> sizes,
                                 std::initializer_list<int64_t> strides = {1, 1, 1, 1}) {
  return describe_tensor(id, dtype, sizes, strides, 16);
}

struct PreparedAttention : Prepared {
  explicit PreparedAttention(CudnnPlan found) : plan(std::move(found)) {}

  CudnnPlan plan;
};

}  // namespace

CudnnDescriptor describe_attention(const Attention& op) {
  const auto heads = [&](AttentionTensor id, const Operand& rows) {
    return attention_tensor(id, rows.dtype, {op.sequences(), op.heads, op.longest, op.head_size()},
                            {int64_t{op.longest} * rows.stride, op.head_size(), rows.stride, 1})
        .finalize();
  };
  const auto counts = [&](AttentionTensor id) {
    return attention_tensor(id, DType::kI32, {op.sequences(), 1, 1, 1}).finalize();
  };
  const Rectangle rectangle = rectangle_in(nullptr, op).first;
  CudnnDescriptor attention(CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR);
  attention.set(CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, heads(kQueries, rectangle.q))
      .set(CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC, heads(kKeys, rectangle.k))
      .set(CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC, heads(kValues, rectangle.v))
      .set(CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, heads(kResult, rectangle.y))
      .set(CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC,
           attention_tensor(kScale, DType::kF32, {1, 1, 1, 1}).set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, true).finalize());
  if (!op.is_dense)
    attention.set(CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_QDESC, counts(kQueryCounts))
        .set(CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_KVDESC, counts(kKeyCounts));
  return attention.finalize();
}

Support supports_attention_cudnn(const Attention& op, const DeviceInfo& device) {
  if (op.causal) return needs("attention that is not causal");
  if (const Support plain = is_plain_self_attention(op); !plain) return plain;
  if (op.longest == 1) return needs("more than one token");
  if (const Support shapes = supports_attention_tensor_core(op, device); !shapes) return shapes;
  if (!cudnn_need().empty()) return needs(cudnn_need());
  return cudnn().version() >= 91500 ? supported() : needs("cuDNN 9.15");
}

size_t attention_cudnn_workspace_bytes(const Attention& op, const DeviceInfo&) {
  return rectangle_in(nullptr, op).second;
}

// Its engines are compiled for each shape, which takes about a second, so all layers share a plan. Plans are never
// destroyed: at exit, CUDA may have shut down before they could be.
std::shared_ptr<const Prepared> prepare_attention_cudnn(const Attention& op, const DeviceInfo& device, int) {
  const std::tuple key(device.index, op.y.dtype, op.sequences(), op.heads, op.longest, op.head_size(), op.is_dense,
                       op.q.stride, op.k.stride, op.v.stride);
  static auto& plans = *new std::map<decltype(key), std::shared_ptr<const Prepared>>;

  select_device(device.index);
  const CudnnLock lock = lock_cudnn(device);
  if (const auto known = plans.find(key); known != plans.end()) return known->second;
  check(cudnn().set_stream(lock.handle, nullptr), "setting the stream");  // Its last stream may be gone.
  const std::optional<CudnnPlan> plan =
      find_cudnn_plan(std::array{describe_attention(op)}, lock.handle,
                      {.dtype = op.y.dtype, .workspace_bytes = kEngineWorkspaceBytes, .allow_compiling = true});
  if (!plan)
    fail("cuDNN has no engine for attention over {} sequences of {} tokens on {}. It needs NVRTC to make one.",
         op.sequences(), op.longest, device.name);
  return plans[key] = std::make_shared<PreparedAttention>(*plan);
}

void launch_attention_cudnn(const Attention& op, const LaunchContext& context) {
  const Rectangle rectangle = rectangle_in(context.workspace, op).first;
  float scale = op.scale;
  const std::array<void*, kTensorCount> tensors{rectangle.q.data,         rectangle.k.data, rectangle.v.data,
                                                rectangle.y.data,         &scale,           rectangle.query_counts.data,
                                                rectangle.key_counts.data};
  if (!op.is_dense) launch_into_rectangle(op, rectangle, context);
  launch_cudnn_plan(static_cast<const PreparedAttention&>(*context.prepared).plan,
                    std::span(tensors).first(op.is_dense ? kQueryCounts : kTensorCount), context);
  if (!op.is_dense) launch_out_of_rectangle(op, rectangle, context);
}

}  // namespace floorline::cuda
