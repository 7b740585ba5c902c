#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/cuda/cudnn_api.h"
#include "kernels/device.h"

namespace floorline::cuda {

// The functions of cuDNN that floorline calls: its backend graph API. They are looked up at first use.
struct Cudnn {
  decltype(&cudnnCreate) create;
  decltype(&cudnnSetStream) set_stream;
  decltype(&cudnnGetVersion) version;
  decltype(&cudnnGetCudartVersion) toolkit_version;
  decltype(&cudnnGetErrorString) status_name;
  decltype(&cudnnGetLastErrorString) last_error;
  decltype(&cudnnBackendCreateDescriptor) create_descriptor;
  decltype(&cudnnBackendDestroyDescriptor) destroy_descriptor;
  decltype(&cudnnBackendSetAttribute) set_attribute;
  decltype(&cudnnBackendGetAttribute) get_attribute;
  decltype(&cudnnBackendFinalize) finalize;
  decltype(&cudnnBackendExecute) execute;
};

// Empty if the library loads. Otherwise what is missing and how to get it, worded for needs(), and valid for good.
std::string_view cudnn_need();

// Throws if the library does not load.
const Cudnn& cudnn();

// Throws an Error that names what was being done.
void check(cudnnStatus_t status, std::string_view action);

// The sole use of a GPU's one handle. Neither a handle nor a plan may serve two threads at once, and a handle for each
// thread would have to be made in that thread's first launch, which may be inside a capture.
struct CudnnLock {
  std::unique_lock<std::mutex> lock;
  cudnnHandle_t handle;
};

// Make the first call for a GPU before capturing.
CudnnLock lock_cudnn(const DeviceInfo& device);

// What cuDNN calls each type that an attribute can have.
template <typename Value>
extern const cudnnBackendAttributeType_t kCudnnType;
// clang-format off
template <> inline constexpr auto kCudnnType<bool> = CUDNN_TYPE_BOOLEAN;
template <> inline constexpr auto kCudnnType<char> = CUDNN_TYPE_CHAR;
template <> inline constexpr auto kCudnnType<int64_t> = CUDNN_TYPE_INT64;
template <> inline constexpr auto kCudnnType<float> = CUDNN_TYPE_FLOAT;
template <> inline constexpr auto kCudnnType<void*> = CUDNN_TYPE_VOID_PTR;
template <> inline constexpr auto kCudnnType<cudnnHandle_t> = CUDNN_TYPE_HANDLE;
template <> inline constexpr auto kCudnnType<cudnnDataType_t> = CUDNN_TYPE_DATA_TYPE;
template <> inline constexpr auto kCudnnType<cudnnConvolutionMode_t> = CUDNN_TYPE_CONVOLUTION_MODE;
template <> inline constexpr auto kCudnnType<cudnnPointwiseMode_t> = CUDNN_TYPE_POINTWISE_MODE;
template <> inline constexpr auto kCudnnType<cudnnBackendHeurMode_t> = CUDNN_TYPE_HEUR_MODE;
template <> inline constexpr auto kCudnnType<cudnnBackendNumericalNote_t> = CUDNN_TYPE_NUMERICAL_NOTE;
template <> inline constexpr auto kCudnnType<cudnnBackendBehaviorNote_t> = CUDNN_TYPE_BEHAVIOR_NOTE;
// clang-format on

// Everything in the backend API is a descriptor: its attributes are set, it is finalized, and then it can be read or
// made part of another. Copies share one descriptor, which keeps its parts alive.
class CudnnDescriptor {
 public:
  using Attribute = cudnnBackendAttributeName_t;

  explicit CudnnDescriptor(cudnnBackendDescriptorType_t type);

  template <typename Value>
  CudnnDescriptor& set_all(Attribute attribute, std::span<const Value> values) {
    return set_untyped(attribute, kCudnnType<Value>, values.size(), static_cast<const void*>(values.data()));
  }
  CudnnDescriptor& set_all(Attribute attribute, std::span<const CudnnDescriptor> parts);

  template <typename Value>
  CudnnDescriptor& set(Attribute attribute, const Value& value) {
    return set_all(attribute, std::span(&value, 1));
  }
  template <typename Value>
  CudnnDescriptor& set(Attribute attribute, std::initializer_list<Value> values) {
    return set_all(attribute, std::span(values));
  }

  CudnnDescriptor& finalize();
  bool finalize_if_supported();  // False where cuDNN has no means for what is described. Throws if that is malformed.

  template <typename Value>
  std::vector<Value> read(Attribute attribute, size_t most) const {
    std::vector<Value> values(most);
    values.resize(read_untyped(attribute, kCudnnType<Value>, most, values.data()));
    return values;
  }
  std::vector<CudnnDescriptor> read_parts(Attribute attribute, cudnnBackendDescriptorType_t type, size_t most) const;
  size_t count_parts(Attribute attribute) const;

  cudnnBackendDescriptor_t get() const;

 private:
  struct Shared;

  CudnnDescriptor& set_untyped(Attribute attribute, cudnnBackendAttributeType_t type, size_t count, const void* values);
  size_t read_untyped(Attribute attribute, cudnnBackendAttributeType_t type, size_t most, void* values) const;

  std::shared_ptr<Shared> shared_;
};

}  // namespace floorline::cuda
