// Stand-ins for cuDNN's backend API. As the library's do, its heuristics list engines that a caller has to pass over.

#include "tests/emulator/cudnn.h"

#include <algorithm>
#include <bit>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "base/error.h"
#include "tests/emulator/cudnn_attention.h"
#include "tests/emulator/cudnn_descriptor.h"
#include "tests/emulator/guarded_memory.h"
#include "tests/emulator/machine.h"
#include "tests/emulator/runtime.h"
#include "tests/emulator/stand_in.h"

struct cudnnContext {
  cudaStream_t stream = nullptr;
  std::thread::id stream_set_by;
};

namespace floorline::emulator {
namespace {

struct Engine {
  cudnnBackendHeurMode_t listed_by = CUDNN_HEUR_MODE_A;
  std::vector<cudnnBackendNumericalNote_t> numerics;
  std::vector<cudnnBackendBehaviorNote_t> behavior;
  int64_t workspace_bytes = 0;
  bool has_plan = true;
  bool runs = false;
};

const std::vector<Engine>& engines() {
  static const std::vector<Engine> best_first = {
      {.behavior = {CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION}},
      {.numerics = {CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION}},
      {.numerics = {CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS}},
      {.numerics = {CUDNN_NUMERICAL_NOTE_WINOGRAD, CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6}},
      {.workspace_bytes = int64_t{1} << 40},
      {.has_plan = false},
      {.numerics = {CUDNN_NUMERICAL_NOTE_TENSOR_CORE}, .workspace_bytes = 4096, .runs = true},
      {.listed_by = CUDNN_HEUR_MODE_FALLBACK, .numerics = {CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP}, .runs = true},
  };
  return best_first;
}

const Engine& engine_of(const BackendDescriptor& plan) {
  return engines().at(plan.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG).engine);
}

thread_local std::string last_refusal;

// The checks throw. This turns that into a status, and keeps the reason for cudnnGetLastErrorString().
cudnnStatus_t status_of(const auto& call) {
  try {
    call();
    return CUDNN_STATUS_SUCCESS;
  } catch (const Error& error) {
    last_refusal = error.what();
    return CUDNN_STATUS_BAD_PARAM;
  }
}

const BackendDescriptor& finalized(cudnnBackendDescriptor_t handle, cudnnBackendDescriptorType_t type) {
  const BackendDescriptor& descriptor = live_descriptor(handle);
  if (descriptor.type != type || !descriptor.finalized)
    fail("expected a finalized descriptor of type {}", static_cast<int>(type));
  return descriptor;
}

// Where cudnnBackendGetAttribute() puts its answer.
struct Answer {
  cudnnBackendAttributeType_t type;
  int64_t capacity;
  int64_t* count;
  void* values;

  template <typename Value>
  std::span<Value> take(cudnnBackendAttributeType_t expected, int64_t available) const {
    if (type != expected) fail("expected type {}, found {}", static_cast<int>(expected), static_cast<int>(type));
    if (capacity > 0 && !values) fail("there is nowhere to put the values");
    *count = capacity > 0 ? std::min(capacity, available) : available;
    return {static_cast<Value*>(values), static_cast<size_t>(std::min(capacity, available))};
  }

  template <typename Value>
  void give(cudnnBackendAttributeType_t expected, const std::vector<Value>& all) const {
    const std::span<Value> to = take<Value>(expected, all.size());
    std::copy_n(all.begin(), to.size(), to.begin());
  }

  // Fills the caller's own descriptors, each with one engine for the graph that `source` is about.
  void give_engines(cudnnBackendDescriptorType_t expected, const std::vector<int>& all,
                    const BackendDescriptor& source) const {
    const auto to = take<cudnnBackendDescriptor_t>(CUDNN_TYPE_BACKEND_DESCRIPTOR, all.size());
    for (size_t i = 0; i < to.size(); ++i) {
      BackendDescriptor& descriptor = live_descriptor(to[i]);
      if (descriptor.type != expected) fail("expected descriptors of type {}", static_cast<int>(expected));
      descriptor = {.type = expected, .finalized = true, .engine = all[i], .attributes = source.attributes};
    }
  }
};

std::vector<int> engines_listed_by(const BackendDescriptor& heuristics) {
  const BackendDescriptor& graph = heuristics.part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
  if (is_attention(graph)) return {0};  // Its only engines are compiled at run time.
  std::vector<int> listed;
  if (read_graph(graph).bias && !machine().cudnn_fuses) return listed;
  for (int i = 0; i < std::ssize(engines()); ++i)
    if (engines()[i].listed_by == heuristics.number(CUDNN_ATTR_ENGINEHEUR_MODE)) listed.push_back(i);
  return listed;
}

void* address_of(const GraphTensor& tensor, const BackendDescriptor& pack) {
  return device_address_in(pack, tensor.id, tensor.alignment, tensor.layout.bytes());
}

Convolution bind(const ConvolutionGraph& graph, const Engine& engine, const BackendDescriptor& pack) {
  const size_t tensors = graph.bias ? 4 : 3;
  for (const auto attribute : {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS})
    if (const size_t found = pack.attributes.at(attribute).size(); found != tensors)
      fail("variant pack: expected {} tensors, found {}", tensors, found);
  const bool tensor_cores = std::ranges::count(engine.numerics, CUDNN_NUMERICAL_NOTE_TENSOR_CORE) > 0;
  const Convolution convolution{.x_layout = graph.x.layout,
                                .filter_layout = graph.filters.layout,
                                .y_layout = graph.y.layout,
                                .padding = graph.padding,
                                .relu = graph.relu,
                                .round_to_tf32 = tensor_cores && graph.x.layout.dtype == DType::kF32,
                                .x = address_of(graph.x, pack),
                                .filters = address_of(graph.filters, pack),
                                .bias = graph.bias ? address_of(*graph.bias, pack) : nullptr,
                                .y = address_of(graph.y, pack)};
  if (convolution.y == convolution.x) fail("y may not be x");
  return convolution;
}

// The library allocates device memory here, which a capture does not allow.
cudnnStatus_t create_handle(cudnnHandle_t* handle) {
  return status_of([&] {
    void* memory = nullptr;
    require_success(cudaMalloc(&memory, 0));
    *handle = new cudnnContext;
  });
}

cudnnStatus_t set_stream(cudnnHandle_t handle, cudaStream_t stream) {
  *handle = {stream, std::this_thread::get_id()};
  std::this_thread::yield();  // Invites a thread that shares the handle carelessly to come in between.
  return CUDNN_STATUS_SUCCESS;
}

size_t version() { return 91900; }  // 9.19.0
size_t toolkit_version() { return CUDART_VERSION; }

const char* status_name(cudnnStatus_t /*status*/) { return "refused in the emulator"; }

void last_error(char* message, size_t capacity) { message[last_refusal.copy(message, capacity - 1)] = 0; }

cudnnStatus_t create_descriptor(cudnnBackendDescriptorType_t type, cudnnBackendDescriptor_t* handle) {
  return status_of([&] { *handle = create_backend_descriptor(type); });
}

cudnnStatus_t destroy_descriptor(cudnnBackendDescriptor_t handle) {
  return status_of([&] { destroy_backend_descriptor(handle); });
}

cudnnStatus_t set_attribute(cudnnBackendDescriptor_t handle, cudnnBackendAttributeName_t attribute,
                            cudnnBackendAttributeType_t type, int64_t count, const void* values) {
  return status_of([&] { live_descriptor(handle).set(attribute, type, count, values); });
}

cudnnStatus_t finalize(cudnnBackendDescriptor_t handle) {
  bool supported = true;
  const cudnnStatus_t status = status_of([&] {
    BackendDescriptor& descriptor = live_descriptor(handle);
    if (descriptor.finalized) fail("the descriptor is finalized already");
    descriptor.check();
    supported = descriptor.type != CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR || engine_of(descriptor).has_plan;
    descriptor.finalized = supported;
  });
  return supported ? status : CUDNN_STATUS_NOT_SUPPORTED_SHAPE;
}

cudnnStatus_t get_attribute(cudnnBackendDescriptor_t handle, cudnnBackendAttributeName_t attribute,
                            cudnnBackendAttributeType_t type, int64_t capacity, int64_t* count, void* values) {
  const Answer answer{type, capacity, count, values};
  const auto engine = [&] { return engines().at(finalized(handle, CUDNN_BACKEND_ENGINE_DESCRIPTOR).engine); };
  return status_of([&] {
    switch (attribute) {
      case CUDNN_ATTR_ENGINEHEUR_RESULTS: {
        const BackendDescriptor& heuristics = finalized(handle, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
        return answer.give_engines(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, engines_listed_by(heuristics), heuristics);
      }
      case CUDNN_ATTR_ENGINECFG_ENGINE: {
        const BackendDescriptor& configuration = finalized(handle, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
        return answer.give_engines(CUDNN_BACKEND_ENGINE_DESCRIPTOR, {configuration.engine}, configuration);
      }
      case CUDNN_ATTR_ENGINE_NUMERICAL_NOTE: return answer.give(CUDNN_TYPE_NUMERICAL_NOTE, engine().numerics);
      case CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE: return answer.give(CUDNN_TYPE_BEHAVIOR_NOTE, engine().behavior);
      case CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE:
        return answer.give<int64_t>(
            CUDNN_TYPE_INT64, {engine_of(finalized(handle, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)).workspace_bytes});
      default: fail("reading attribute {} is not modelled", static_cast<int>(attribute));
    }
  });
}

cudnnStatus_t execute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan_handle,
                      cudnnBackendDescriptor_t pack_handle) {
  return status_of([&] {
    const BackendDescriptor& plan = finalized(plan_handle, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    const BackendDescriptor& pack = finalized(pack_handle, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    const Engine& engine = engine_of(plan);
    if (handle->stream_set_by != std::this_thread::get_id()) fail("the handle's stream is not this thread's");

    const BackendDescriptor& graph =
        plan.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG).part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
    if (is_attention(graph))
      return require_success(queue_library_kernel(handle->stream, "stand_in_attention", bind_attention(graph, pack)));

    if (!engine.runs) fail("this engine should have been passed over");
    const Convolution convolution = bind(read_graph(graph), engine, pack);
    auto* const workspace = std::bit_cast<unsigned char*>(pack.number(CUDNN_ATTR_VARIANT_PACK_WORKSPACE));
    const int64_t used_bytes = engine.workspace_bytes;
    if (used_bytes > 0 && !is_device_memory(workspace, used_bytes)) fail("workspace: expected {} bytes", used_bytes);

    const auto scribble = [=] { std::fill_n(workspace, used_bytes, kPoison); };
    require_success(queue_library_kernel(handle->stream, "stand_in_transform", scribble));
    require_success(queue_library_kernel(handle->stream, "stand_in_conv", [=] { compute(convolution); }));
  });
}

}  // namespace

void* find_cudnn_function(const char* symbol) {
  static const StandIns functions = {
      STAND_IN(cudnnCreate, create_handle),
      STAND_IN(cudnnSetStream, set_stream),
      STAND_IN(cudnnGetVersion, version),
      STAND_IN(cudnnGetCudartVersion, toolkit_version),
      STAND_IN(cudnnGetErrorString, status_name),
      STAND_IN(cudnnGetLastErrorString, last_error),
      STAND_IN(cudnnBackendCreateDescriptor, create_descriptor),
      STAND_IN(cudnnBackendDestroyDescriptor, destroy_descriptor),
      STAND_IN(cudnnBackendSetAttribute, set_attribute),
      STAND_IN(cudnnBackendGetAttribute, get_attribute),
      STAND_IN(cudnnBackendFinalize, finalize),
      STAND_IN(cudnnBackendExecute, execute),
  };
  return find_stand_in(functions, symbol);
}

}  // namespace floorline::emulator
