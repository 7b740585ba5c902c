#include "kernels/cuda/cublas_lt.h"

#include <map>
#include <mutex>
#include <string>

#include "base/error.h"
#include "kernels/cuda/library.h"
#include "kernels/cuda/status.h"

namespace floorline::cuda {
namespace {

struct Loaded {
  CublasLt functions{};
  std::string need;
};

Loaded load() {
  const std::string file = fmt::format("libcublasLt.so.{}", CUBLAS_VER_MAJOR);
  const SymbolLookup lookup = open_library(file);
  if (!lookup) return {.need = fmt::format("{}: install cuBLAS, and add its folder to LD_LIBRARY_PATH", file)};

  Loaded loaded;
  const auto bind = [&](auto& function, const char* symbol) {
    if (!find_function(lookup, symbol, function)) loaded.need = fmt::format("a newer {}, one with {}", file, symbol);
  };
  CublasLt& table = loaded.functions;
  bind(table.create, "cublasLtCreate");
  bind(table.version, "cublasLtGetVersion");
  bind(table.status_name, "cublasLtGetStatusName");
  bind(table.create_descriptor, "cublasLtMatmulDescCreate");
  bind(table.set_descriptor_attribute, "cublasLtMatmulDescSetAttribute");
  bind(table.destroy_descriptor, "cublasLtMatmulDescDestroy");
  bind(table.create_layout, "cublasLtMatrixLayoutCreate");
  bind(table.destroy_layout, "cublasLtMatrixLayoutDestroy");
  bind(table.create_preference, "cublasLtMatmulPreferenceCreate");
  bind(table.set_preference_attribute, "cublasLtMatmulPreferenceSetAttribute");
  bind(table.destroy_preference, "cublasLtMatmulPreferenceDestroy");
  bind(table.heuristic, "cublasLtMatmulAlgoGetHeuristic");
  bind(table.matmul, "cublasLtMatmul");
  return loaded;
}

const Loaded& loaded() {
  static const Loaded library = load();
  return library;
}

cudaDataType cuda_type(DType dtype) {
  switch (dtype) {
    case DType::kF32: return CUDA_R_32F;
    case DType::kF16: return CUDA_R_16F;
    case DType::kBF16: return CUDA_R_16BF;
    default: fail("cuBLASLt: matrix type: expected F32, F16 or BF16, found {}.", name_of(dtype));
  }
}

template <typename Handle, typename Create, typename... Arguments>
CublasLtOwner<Handle> own(Create create, cublasStatus_t (*destroy)(Handle), Arguments... arguments) {
  Handle handle = nullptr;
  check(create(&handle, arguments...), "creating a descriptor");
  return {handle, destroy};
}

}  // namespace

std::string_view cublas_lt_need() { return loaded().need; }

const CublasLt& cublas_lt() {
  if (!cublas_lt_need().empty()) fail("cuBLASLt needs {}.", cublas_lt_need());
  return loaded().functions;
}

// The handles are never destroyed: at exit, CUDA may have shut down before they could be.
cublasLtHandle_t cublas_lt_handle(const DeviceInfo& device) {
  static std::mutex mutex;
  static std::map<int, cublasLtHandle_t> handles;

  const std::scoped_lock lock(mutex);
  if (const auto found = handles.find(device.index); found != handles.end()) return found->second;
  select_device(device.index);
  cublasLtHandle_t handle = nullptr;
  check(cublas_lt().create(&handle), "starting");
  return handles[device.index] = handle;
}

void check(cublasStatus_t status, std::string_view action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail("cuBLASLt failed while {}: {}. CUBLASLT_LOG_LEVEL=1 makes it say why.", action, cublas_lt().status_name(status));
}

MatmulDescriptor::MatmulDescriptor(cublasComputeType_t compute_type)
    : handle_(own(cublas_lt().create_descriptor, cublas_lt().destroy_descriptor, compute_type, CUDA_R_32F)) {}

MatrixLayout::MatrixLayout(DType dtype, int rows, int columns, int leading_dimension)
    : handle_(own(cublas_lt().create_layout, cublas_lt().destroy_layout, cuda_type(dtype), rows, columns,
                  leading_dimension)) {}

MatmulPreference::MatmulPreference() : handle_(own(cublas_lt().create_preference, cublas_lt().destroy_preference)) {}

}  // namespace floorline::cuda
