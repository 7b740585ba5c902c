#include "kernels/cuda/cudnn_plan.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "kernels/cuda/library.h"

namespace floorline::cuda {
namespace {

constexpr size_t kMostEngineNotes = 16;  // More than there are kinds.

template <typename Note>
bool has(const std::vector<Note>& notes, Note note) {
  return std::ranges::find(notes, note) != notes.end();
}

// In fp32, tensor cores mean tf32, and no other note says so. Winograd's method is as accurate as a plain sum only
// with its smallest tile, and only if its transforms are not rounded to 16 bits.
bool keeps_accuracy(const std::vector<cudnnBackendNumericalNote_t>& notes, const CudnnLimits& limits) {
  const bool fp32 = limits.dtype == DType::kF32;
  return std::ranges::none_of(notes, [&](cudnnBackendNumericalNote_t note) {
    switch (note) {
      case CUDNN_NUMERICAL_NOTE_TENSOR_CORE: return fp32 && !limits.allow_tf32;
      case CUDNN_NUMERICAL_NOTE_WINOGRAD: return !fp32 || !has(notes, CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4);
      case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS:
      case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION:
      case CUDNN_NUMERICAL_NOTE_FFT:
      case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC: return true;
      default: return false;
    }
  });
}

cudnnDataType_t cudnn_type(DType dtype) {
  switch (dtype) {
    case DType::kF32: return CUDNN_DATA_FLOAT;
    case DType::kF16: return CUDNN_DATA_HALF;
    case DType::kBF16: return CUDNN_DATA_BFLOAT16;
    case DType::kI32: return CUDNN_DATA_INT32;
    default: fail("cuDNN: tensor type: expected F32, F16, BF16 or I32, found {}.", name_of(dtype));
  }
}

// cuDNN asks for NVRTC by its bare name, and NVRTC for its built-ins, so neither is found in pip's folders unless it is
// loaded already. Without them no plan is made.
void load_compiler() {
  const SymbolLookup nvrtc = open_library(fmt::format("libnvrtc.so.{}", cudnn().toolkit_version() / 1000));
  int (*version)(int*, int*) = nullptr;
  int major = 0, minor = 0;
  if (nvrtc && find_function(nvrtc, "nvrtcVersion", version) && version(&major, &minor) == 0)
    open_library(fmt::format("libnvrtc-builtins.so.{}.{}", major, minor));
}

bool compiles_at_run_time(const CudnnDescriptor& engine) {
  return has(engine.read<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, kMostEngineNotes),
             CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION);
}

// Best first.
std::vector<CudnnDescriptor> configurations_for(const CudnnDescriptor& graph, const CudnnTarget& target,
                                                cudnnBackendHeurMode_t mode) {
  CudnnDescriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph).set(CUDNN_ATTR_ENGINEHEUR_MODE, mode);
  if (const auto* gpu = std::get_if<CudnnDescriptor>(&target)) heuristics.set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, *gpu);
  if (!heuristics.finalize_if_supported()) return {};
  return heuristics.read_parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                               heuristics.count_parts(CUDNN_ATTR_ENGINEHEUR_RESULTS));
}

std::optional<CudnnPlan> plan_with(const CudnnDescriptor& configuration, const CudnnTarget& target,
                                   const CudnnLimits& limits) {
  const auto engine = configuration.read_parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
  const auto notes = engine.read<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, kMostEngineNotes);
  if (!keeps_accuracy(notes, limits) || (compiles_at_run_time(engine) && !limits.allow_compiling)) return std::nullopt;

  CudnnDescriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  if (const auto* handle = std::get_if<cudnnHandle_t>(&target)) plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, *handle);
  if (const auto* gpu = std::get_if<CudnnDescriptor>(&target)) plan.set(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, *gpu);
  plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
  // The heuristics only guess, and an engine may decline with any status.
  if (cudnn().finalize(plan.get()) != CUDNN_STATUS_SUCCESS) return std::nullopt;

  const size_t workspace_bytes = plan.read<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 1).at(0);
  if (workspace_bytes > limits.workspace_bytes) return std::nullopt;
  return CudnnPlan{plan, notes};
}

}  // namespace

CudnnDescriptor describe_tensor(int64_t id, DType dtype, std::initializer_list<int64_t> sizes,
                                std::initializer_list<int64_t> strides, int64_t alignment) {
  return CudnnDescriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, cudnn_type(dtype))
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, sizes)
      .set(CUDNN_ATTR_TENSOR_STRIDES, strides)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, alignment);
}

std::optional<CudnnPlan> find_cudnn_plan(std::span<const CudnnDescriptor> operations, const CudnnTarget& target,
                                         const CudnnLimits& limits) {
  if (limits.allow_compiling) load_compiler();
  CudnnDescriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  if (const auto* handle = std::get_if<cudnnHandle_t>(&target)) graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, *handle);
  if (!graph.set_all(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations).finalize_if_supported()) return std::nullopt;

  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK})
    for (const CudnnDescriptor& configuration : configurations_for(graph, target, mode))
      if (auto plan = plan_with(configuration, target, limits)) return plan;
  return std::nullopt;
}

void launch_cudnn_plan(const CudnnPlan& plan, std::span<void* const> tensors, const LaunchContext& context) {
  std::vector<int64_t> ids(tensors.size());
  std::iota(ids.begin(), ids.end(), 0);
  CudnnDescriptor addresses(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  addresses.set_all<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
      .set_all(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, tensors)
      .set<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, context.workspace)
      .finalize();

  const CudnnLock lock = lock_cudnn(context.device);
  check(cudnn().set_stream(lock.handle, static_cast<cudaStream_t>(context.stream)), "choosing a stream");
  check(cudnn().execute(lock.handle, plan.descriptor.get(), addresses.get()), "launching");
}

}  // namespace floorline::cuda
