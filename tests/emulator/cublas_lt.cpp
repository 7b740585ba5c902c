// Stand-ins for cuBLASLt. They refuse what the library refuses, what it only discourages, and what is not modelled.

#include "tests/emulator/cublas_lt.h"

#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "tests/emulator/guarded_memory.h"
#include "tests/emulator/matmul.h"
#include "tests/emulator/runtime.h"
#include "tests/emulator/stand_in.h"

struct cublasLtContext {};

namespace floorline::emulator {
namespace {

constexpr uint32_t kTensorCoreAlignment = 16;
constexpr uint32_t kFullAlignment = 256;
constexpr uint64_t kWantedWorkspaceBytes = 4096;

struct Descriptor {
  cublasComputeType_t compute_type;
  int32_t transpose_a = CUBLAS_OP_N;
  int32_t transpose_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
  int32_t bias_type = -1;  // That of D.
};

struct Alignments {
  uint32_t a = kFullAlignment, b = kFullAlignment, c = kFullAlignment, d = kFullAlignment;
};

struct Preference {
  uint64_t workspace_bytes = 0;
  uint32_t reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  Alignments alignments;
};

// What the heuristic was promised, kept in the opaque bytes of its answer for the product to be held to.
struct Algorithm {
  Alignments alignments;
  uint32_t bias_alignment;
  uint64_t workspace_bytes;
};
static_assert(sizeof(Algorithm) <= sizeof(cublasLtMatmulAlgo_t));

thread_local std::string last_refusal;
std::atomic<int> slow_product_count;

// The checks throw. This turns that into a status, whose name then gives the reason.
cublasStatus_t status_of(const auto& call) {
  try {
    call();
    return CUBLAS_STATUS_SUCCESS;
  } catch (const Error& error) {
    last_refusal = error.what();
    return CUBLAS_STATUS_INVALID_VALUE;
  }
}

template <typename Object>
Object& behind(auto* handle) {
  if (!handle) fail("a descriptor is null");
  return *reinterpret_cast<Object*>(handle);
}

template <typename Object, typename Handle>
void create(Handle* handle, const Object& object) {
  *handle = reinterpret_cast<Handle>(new Object(object));
}

template <typename Object, typename Handle>
cublasStatus_t destroy(Handle handle) {
  return status_of([&] { delete &behind<Object>(handle); });
}

template <typename Field>
void assign(Field& field, const void* value, size_t bytes) {
  if (bytes != sizeof(Field)) fail("attribute: expected {} bytes, found {}", sizeof(Field), bytes);
  std::memcpy(static_cast<void*>(&field), value, bytes);
}

DType dtype_of(int cuda_type) {
  if (cuda_type == CUDA_R_32F) return DType::kF32;
  if (cuda_type == CUDA_R_16F) return DType::kF16;
  if (cuda_type == CUDA_R_16BF) return DType::kBF16;
  fail("data type {} is not modelled", cuda_type);
}

uint32_t alignment_of(const void* address) {
  const uintptr_t bits = reinterpret_cast<uintptr_t>(address) | kFullAlignment;
  return bits & -bits;
}

bool is_transposed(int32_t operation) {
  if (operation != CUBLAS_OP_N && operation != CUBLAS_OP_T) fail("operation {} is not modelled", operation);
  return operation == CUBLAS_OP_T;
}

bool has_bias(const Descriptor& descriptor) { return (descriptor.epilogue & CUBLASLT_EPILOGUE_BIAS) != 0; }

Epilogue activation_of(const Descriptor& descriptor) {
  switch (descriptor.epilogue) {
    case CUBLASLT_EPILOGUE_DEFAULT:
    case CUBLASLT_EPILOGUE_BIAS: return Epilogue::kNone;
    case CUBLASLT_EPILOGUE_RELU:
    case CUBLASLT_EPILOGUE_RELU_BIAS: return Epilogue::kRelu;
    case CUBLASLT_EPILOGUE_GELU:
    case CUBLASLT_EPILOGUE_GELU_BIAS: return Epilogue::kGeluTanh;
    default: fail("epilogue {} is not modelled", descriptor.epilogue);
  }
}

void check_shapes(const Matmul& product) {
  const auto shape = [](const StoredMatrix& matrix, bool transposed = false) {
    return transposed ? std::pair(matrix.columns, matrix.rows) : std::pair(matrix.rows, matrix.columns);
  };
  const auto [m, k] = shape(product.a_layout, product.transpose_a);
  const auto [b_rows, n] = shape(product.b_layout, product.transpose_b);
  if (k != b_rows) fail("op(A) is {}x{}, but op(B) is {}x{}", m, k, b_rows, n);
  for (const StoredMatrix& result : {product.c_layout, product.d_layout})
    if (shape(result) != std::pair(m, n))
      fail("C and D: expected {}x{}, found {}x{}", m, n, result.rows, result.columns);

  for (const StoredMatrix& matrix : {product.a_layout, product.b_layout, product.c_layout, product.d_layout}) {
    if (matrix.rows <= 0 || matrix.columns <= 0) fail("a matrix is empty");
    if (matrix.leading_dimension < matrix.rows ||
        matrix.leading_dimension * size_of(matrix.dtype) % kTensorCoreAlignment)
      fail("leading dimension: expected at least {}, in whole 16-byte units, found {}", matrix.rows,
           matrix.leading_dimension);
  }
}

void check_types(const Matmul& product, const Descriptor& descriptor) {
  const DType factors = product.a_layout.dtype;
  const DType result = product.d_layout.dtype;
  if (product.b_layout.dtype != factors) fail("A and B differ in type");
  if (product.c_layout.dtype != result) fail("C and D differ in type");
  if (result != factors && result != DType::kF32) fail("D must be of A's type, or F32");
  if (product.round_to_tf32 && factors != DType::kF32) fail("TF32 is for F32 factors only");
  if (descriptor.bias_type != -1 && dtype_of(descriptor.bias_type) != result) fail("the bias must be of D's type");
}

// Everything about a product but its data.
Matmul describe(cublasLtHandle_t handle, const Descriptor& descriptor,
                const std::array<cublasLtMatrixLayout_t, 4>& layouts) {
  if (!handle) fail("the handle is null");
  const Matmul product{.a_layout = behind<StoredMatrix>(layouts[0]),
                       .b_layout = behind<StoredMatrix>(layouts[1]),
                       .c_layout = behind<StoredMatrix>(layouts[2]),
                       .d_layout = behind<StoredMatrix>(layouts[3]),
                       .transpose_a = is_transposed(descriptor.transpose_a),
                       .transpose_b = is_transposed(descriptor.transpose_b),
                       .round_to_tf32 = descriptor.compute_type == CUBLAS_COMPUTE_32F_FAST_TF32,
                       .epilogue = activation_of(descriptor),
                       .bias = has_bias(descriptor) ? descriptor.bias : nullptr};
  check_shapes(product);
  check_types(product, descriptor);
  return product;
}

void check_memory(std::string_view name, const void* address, size_t bytes, uint32_t promised_alignment) {
  if (!is_device_memory(address, bytes)) fail("{}: its {} bytes are not within one device allocation", name, bytes);
  if (const uint32_t needed = std::max(promised_alignment, kTensorCoreAlignment); alignment_of(address) < needed)
    fail("{}: expected an alignment of {} bytes, found {}", name, needed, alignment_of(address));
}

void check_operands(const Matmul& product, bool needs_bias, const Algorithm& algorithm) {
  check_memory("A", product.a, product.a_layout.bytes(), algorithm.alignments.a);
  check_memory("B", product.b, product.b_layout.bytes(), algorithm.alignments.b);
  if (product.beta != 0) check_memory("C", product.c, product.c_layout.bytes(), algorithm.alignments.c);
  check_memory("D", product.d, product.d_layout.bytes(), algorithm.alignments.d);
  if (needs_bias)
    check_memory("bias", product.bias, product.d_layout.rows * size_of(product.d_layout.dtype),
                 algorithm.bias_alignment);
  if (product.d == product.a || product.d == product.b) fail("D may not be a factor");
  if (product.d == product.c && product.c_layout.leading_dimension != product.d_layout.leading_dimension)
    fail("C may be D only if their layouts are the same");
}

cublasStatus_t create_handle(cublasLtHandle_t* handle) {
  static cublasLtContext context;
  *handle = &context;
  return CUBLAS_STATUS_SUCCESS;
}

size_t version() { return CUBLAS_VERSION; }

const char* status_name(cublasStatus_t /*status*/) { return last_refusal.c_str(); }

cublasStatus_t create_descriptor(cublasLtMatmulDesc_t* handle, cublasComputeType_t compute, cudaDataType_t scale) {
  return status_of([&] {
    if ((compute != CUBLAS_COMPUTE_32F && compute != CUBLAS_COMPUTE_32F_FAST_TF32) || scale != CUDA_R_32F)
      fail("only fp32 sums and scales are modelled");
    create(handle, Descriptor{.compute_type = compute});
  });
}

cublasStatus_t set_descriptor_attribute(cublasLtMatmulDesc_t handle, cublasLtMatmulDescAttributes_t attribute,
                                        const void* value, size_t bytes) {
  return status_of([&] {
    auto& descriptor = behind<Descriptor>(handle);
    switch (attribute) {
      case CUBLASLT_MATMUL_DESC_TRANSA: return assign(descriptor.transpose_a, value, bytes);
      case CUBLASLT_MATMUL_DESC_TRANSB: return assign(descriptor.transpose_b, value, bytes);
      case CUBLASLT_MATMUL_DESC_EPILOGUE: return assign(descriptor.epilogue, value, bytes);
      case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return assign(descriptor.bias, value, bytes);
      case CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE: return assign(descriptor.bias_type, value, bytes);
      default: fail("attribute {} is not modelled", static_cast<int>(attribute));
    }
  });
}

cublasStatus_t create_layout(cublasLtMatrixLayout_t* handle, cudaDataType type, uint64_t rows, uint64_t columns,
                             int64_t leading_dimension) {
  return status_of([&] {
    create(handle,
           StoredMatrix{dtype_of(type), static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading_dimension});
  });
}

cublasStatus_t create_preference(cublasLtMatmulPreference_t* handle) {
  return status_of([&] { create(handle, Preference{}); });
}

cublasStatus_t set_preference_attribute(cublasLtMatmulPreference_t handle,
                                        cublasLtMatmulPreferenceAttributes_t attribute, const void* value,
                                        size_t bytes) {
  return status_of([&] {
    auto& preference = behind<Preference>(handle);
    switch (attribute) {
      case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES: return assign(preference.workspace_bytes, value, bytes);
      case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK: return assign(preference.reduction_schemes, value, bytes);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES: return assign(preference.alignments.a, value, bytes);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES: return assign(preference.alignments.b, value, bytes);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES: return assign(preference.alignments.c, value, bytes);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES: return assign(preference.alignments.d, value, bytes);
      default: fail("attribute {} is not modelled", static_cast<int>(attribute));
    }
  });
}

cublasStatus_t heuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t descriptor, cublasLtMatrixLayout_t a,
                         cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                         cublasLtMatmulPreference_t preference, int capacity, cublasLtMatmulHeuristicResult_t* results,
                         int* count) {
  return status_of([&] {
    if (capacity <= 0) fail("no algorithm was asked for");
    const Matmul product = describe(handle, behind<Descriptor>(descriptor), {a, b, c, d});
    const auto& limits = behind<Preference>(preference);
    *count = std::min(capacity, 2);
    for (int i = 0; i < *count; ++i) {
      const Algorithm algorithm{.alignments = limits.alignments,
                                .bias_alignment = alignment_of(product.bias),
                                .workspace_bytes = std::min(limits.workspace_bytes, kWantedWorkspaceBytes >> i)};
      results[i] = {.workspaceSize = algorithm.workspace_bytes, .state = CUBLAS_STATUS_SUCCESS};
      std::memcpy(results[i].algo.data, &algorithm, sizeof algorithm);
    }
  });
}

// Like the library, it takes more than one launch for some shapes: here, those with more inputs than outputs.
void queue_product(const Matmul& product, void* workspace, size_t used_bytes, cudaStream_t stream) {
  const auto scribble = [=] { std::fill_n(static_cast<unsigned char*>(workspace), used_bytes, kPoison); };
  const int64_t inner = product.transpose_b ? product.b_layout.columns : product.b_layout.rows;
  if (inner <= product.d_layout.rows)
    return require_success(queue_library_kernel(stream, "stand_in_gemm", [=] { scribble(), compute(product); }));
  require_success(cudaMemsetAsync(workspace, 0, used_bytes, stream));
  require_success(queue_library_kernel(stream, "stand_in_gemm_split_k", scribble));
  require_success(queue_library_kernel(stream, "stand_in_split_k_reduce", [=] { compute(product); }));
}

cublasStatus_t matmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t descriptor, const void* alpha, const void* a,
                      cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                      const void* c, cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
                      const cublasLtMatmulAlgo_t* chosen, void* workspace, size_t workspace_bytes,
                      cudaStream_t stream) {
  return status_of([&] {
    Matmul product = describe(handle, behind<Descriptor>(descriptor), {a_layout, b_layout, c_layout, d_layout});
    product.alpha = *static_cast<const float*>(alpha);
    product.beta = *static_cast<const float*>(beta);
    product.a = a;
    product.b = b;
    product.c = c;
    product.d = d;

    if (!chosen) fail("no algorithm was given, so the library would search for one at every launch");
    const auto& algorithm = behind<const Algorithm>(chosen);
    check_operands(product, has_bias(behind<Descriptor>(descriptor)), algorithm);
    const size_t used_bytes = algorithm.workspace_bytes;
    if (workspace_bytes < used_bytes) fail("workspace: expected {} bytes, found {}", used_bytes, workspace_bytes);
    if (workspace_bytes > 0) check_memory("workspace", workspace, workspace_bytes, kFullAlignment);

    slow_product_count += std::ranges::any_of(
        std::array{product.a_layout, product.b_layout, product.d_layout},
        [](const StoredMatrix& matrix) { return matrix.rows * size_of(matrix.dtype) % kTensorCoreAlignment != 0; });
    queue_product(product, workspace, used_bytes, stream);
  });
}

}  // namespace

int slow_products() { return slow_product_count; }

void* find_cublas_lt_function(const char* symbol) {
  static const StandIns functions = {
      STAND_IN(cublasLtCreate, create_handle),
      STAND_IN(cublasLtGetVersion, version),
      STAND_IN(cublasLtGetStatusName, status_name),
      STAND_IN(cublasLtMatmulDescCreate, create_descriptor),
      STAND_IN(cublasLtMatmulDescSetAttribute, set_descriptor_attribute),
      STAND_IN(cublasLtMatmulDescDestroy, destroy<Descriptor>),
      STAND_IN(cublasLtMatrixLayoutCreate, create_layout),
      STAND_IN(cublasLtMatrixLayoutDestroy, destroy<StoredMatrix>),
      STAND_IN(cublasLtMatmulPreferenceCreate, create_preference),
      STAND_IN(cublasLtMatmulPreferenceSetAttribute, set_preference_attribute),
      STAND_IN(cublasLtMatmulPreferenceDestroy, destroy<Preference>),
      STAND_IN(cublasLtMatmulAlgoGetHeuristic, heuristic),
      STAND_IN(cublasLtMatmul, matmul),
  };
  return find_stand_in(functions, symbol);
}

}  // namespace floorline::emulator
