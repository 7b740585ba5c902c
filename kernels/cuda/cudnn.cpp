#include "kernels/cuda/cudnn.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "base/error.h"
#include "kernels/cuda/library.h"
#include "kernels/cuda/status.h"

namespace floorline::cuda {
namespace {

// libcudnn only forwards to these, and ends the process if one is missing.
constexpr std::string_view kParts[] = {"libcudnn_graph.so.9", "libcudnn_engines_precompiled.so.9",
                                       "libcudnn_engines_runtime_compiled.so.9", "libcudnn_heuristic.so.9"};

struct LoadedCudnn {
  Cudnn functions{};
  std::string need;
};

LoadedCudnn load_cudnn() {
  constexpr std::string_view kFile = "libcudnn.so.9";
  const SymbolLookup lookup = open_library(kFile, kParts);
  if (!lookup) return {.need = fmt::format("{}: install all of cuDNN 9, and add its folder to LD_LIBRARY_PATH", kFile)};

  LoadedCudnn loaded;
  const auto bind = [&](auto& function, const char* symbol) {
    if (!find_function(lookup, symbol, function)) loaded.need = fmt::format("a newer {}, one with {}", kFile, symbol);
  };
  Cudnn& table = loaded.functions;
  bind(table.create, "cudnnCreate");
  bind(table.set_stream, "cudnnSetStream");
  bind(table.version, "cudnnGetVersion");
  bind(table.status_name, "cudnnGetErrorString");
  bind(table.last_error, "cudnnGetLastErrorString");
  bind(table.create_descriptor, "cudnnBackendCreateDescriptor");
  bind(table.destroy_descriptor, "cudnnBackendDestroyDescriptor");
  bind(table.set_attribute, "cudnnBackendSetAttribute");
  bind(table.get_attribute, "cudnnBackendGetAttribute");
  bind(table.finalize, "cudnnBackendFinalize");
  bind(table.execute, "cudnnBackendExecute");
  bind(table.toolkit_version, "cudnnGetCudartVersion");
  if (!loaded.need.empty()) return loaded;

  // cuDNN also ends the process without the cuBLASLt of the toolkit that built it, which need not be ours.
  const std::string cublas_lt = fmt::format("libcublasLt.so.{}", table.toolkit_version() / 1000);
  if (!open_library(cublas_lt)) loaded.need = fmt::format("{}: add its folder to LD_LIBRARY_PATH", cublas_lt);
  return loaded;
}

const LoadedCudnn& loaded_cudnn() {
  static const LoadedCudnn library = load_cudnn();
  return library;
}

std::vector<cudnnBackendDescriptor_t> unwrap(std::span<const CudnnDescriptor> descriptors) {
  std::vector<cudnnBackendDescriptor_t> raw(descriptors.size());
  std::ranges::transform(descriptors, raw.begin(), &CudnnDescriptor::get);
  return raw;
}

}  // namespace

std::string_view cudnn_need() { return loaded_cudnn().need; }

const Cudnn& cudnn() {
  if (!cudnn_need().empty()) fail("cuDNN needs {}.", cudnn_need());
  return loaded_cudnn().functions;
}

void check(cudnnStatus_t status, std::string_view action) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 512> reason{};
  cudnn().last_error(reason.data(), reason.size());
  fail("cuDNN failed while {}: {} ({}). CUDNN_LOGLEVEL_DBG=2 CUDNN_LOGDEST_DBG=stderr makes it say more.", action,
       cudnn().status_name(status), reason.data());
}

// The handles are never destroyed: at exit, CUDA may have shut down before they could be.
CudnnLock lock_cudnn(const DeviceInfo& device) {
  static std::mutex mutex;
  static auto& handles = *new std::map<int, cudnnHandle_t>;

  std::unique_lock lock(mutex);
  if (!handles.contains(device.index)) {
    select_device(device.index);
    cudnnHandle_t handle = nullptr;
    check(cudnn().create(&handle), "starting");
    handles[device.index] = handle;
  }
  return {std::move(lock), handles[device.index]};
}

struct CudnnDescriptor::Shared {
  std::vector<CudnnDescriptor> parts;  // First, so that they are destroyed last.
  std::unique_ptr<void, decltype(Cudnn::destroy_descriptor)> descriptor{nullptr, cudnn().destroy_descriptor};
};

CudnnDescriptor::CudnnDescriptor(cudnnBackendDescriptorType_t type) : shared_(std::make_shared<Shared>()) {
  cudnnBackendDescriptor_t descriptor = nullptr;
  check(cudnn().create_descriptor(type, &descriptor), "creating a descriptor");
  shared_->descriptor.reset(descriptor);
}

cudnnBackendDescriptor_t CudnnDescriptor::get() const { return shared_->descriptor.get(); }

CudnnDescriptor& CudnnDescriptor::set_untyped(Attribute attribute, cudnnBackendAttributeType_t type, size_t count,
                                              const void* values) {
  check(cudnn().set_attribute(get(), attribute, type, count, values), "setting an attribute");
  return *this;
}

CudnnDescriptor& CudnnDescriptor::set_all(Attribute attribute, std::span<const CudnnDescriptor> parts) {
  shared_->parts.insert(shared_->parts.end(), parts.begin(), parts.end());
  return set_untyped(attribute, CUDNN_TYPE_BACKEND_DESCRIPTOR, parts.size(),
                     static_cast<const void*>(unwrap(parts).data()));
}

CudnnDescriptor& CudnnDescriptor::finalize() {
  check(cudnn().finalize(get()), "finalizing a descriptor");
  return *this;
}

bool CudnnDescriptor::finalize_if_supported() {
  const cudnnStatus_t status = cudnn().finalize(get());
  if (status / 1000 * 1000 == CUDNN_STATUS_NOT_SUPPORTED) return false;
  check(status, "finalizing a descriptor");
  return true;
}

size_t CudnnDescriptor::read_untyped(Attribute attribute, cudnnBackendAttributeType_t type, size_t most,
                                     void* values) const {
  int64_t count = 0;
  check(cudnn().get_attribute(get(), attribute, type, most, &count, values), "reading an attribute");
  return values ? std::min<size_t>(count, most) : count;
}

size_t CudnnDescriptor::count_parts(Attribute attribute) const {
  return read_untyped(attribute, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
}

// cuDNN fills in descriptors that the caller has made. They may refer to this one's parts.
std::vector<CudnnDescriptor> CudnnDescriptor::read_parts(Attribute attribute, cudnnBackendDescriptorType_t type,
                                                         size_t most) const {
  std::vector<CudnnDescriptor> parts;
  if (most == 0) return parts;
  while (parts.size() < most) parts.emplace_back(type).shared_->parts.push_back(*this);
  const size_t count =
      read_untyped(attribute, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, static_cast<void*>(unwrap(parts).data()));
  parts.erase(parts.begin() + count, parts.end());
  return parts;
}

}  // namespace floorline::cuda
