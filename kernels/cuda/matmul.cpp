#include "kernels/cuda/matmul.h"

#include <algorithm>

#include "base/error.h"

namespace floorline::cuda {

Matmul::Matmul(const DeviceInfo& device, MatmulDescriptor product, MatrixLayout a, MatrixLayout b, MatrixLayout d)
    : handle_(cublas_lt_handle(device)),
      workspace_bytes_(workspace_bytes(device)),
      product_(std::move(product)),
      a_(std::move(a)),
      b_(std::move(b)),
      d_(std::move(d)) {}

MatmulDescriptor Matmul::describe(DType factors, bool allow_tf32) {
  return MatmulDescriptor(allow_tf32 && factors == DType::kF32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F);
}

Support Matmul::supports(DType factors, const DeviceInfo& device) {
  if (factors == DType::kBF16 && device.compute_capability < 80) return needs("compute capability 8.0 for bf16");
  return cublas_lt_need().empty() ? supported() : needs(cublas_lt_need());
}

// The sizes that NVIDIA advises.
size_t Matmul::workspace_bytes(const DeviceInfo& device) {
  return size_t{device.compute_capability >= 90 ? 32U : 4U} << 20;
}

// The best guess first. The heuristic takes every matrix to start on 256 bytes, as operands do.
std::vector<cublasLtMatmulHeuristicResult_t> Matmul::suggest() const {
  constexpr int kMostCandidates = 8;
  MatmulPreference preference;
  preference.set<uint64_t>(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes_);
  preference.set<uint32_t>(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);

  std::vector<cublasLtMatmulHeuristicResult_t> results(kMostCandidates);
  int found = 0;
  const cublasStatus_t status = cublas_lt().heuristic(handle_, product_.get(), a_.get(), b_.get(), d_.get(), d_.get(),
                                                      preference.get(), kMostCandidates, results.data(), &found);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return {};
  check(status, "choosing an algorithm");
  results.resize(found);
  std::erase_if(results, [](const auto& result) { return result.state != CUBLAS_STATUS_SUCCESS; });
  return results;
}

int Matmul::candidates() const { return std::max<int>(1, suggest().size()); }

void Matmul::choose(int candidate, const DeviceInfo& device, int rows, int depth, int width) {
  const auto suggestions = suggest();
  if (candidate >= std::ssize(suggestions))
    fail("cuBLASLt has no algorithm for {}x{} times {}x{} in this precision on {}. Pass --kernels own.", rows, depth,
         depth, width, device.name);
  algorithm_ = suggestions[candidate].algo;
}

void Matmul::launch(const Operand& a, const Operand& b, const Operand& c, const Operand& d,
                    const LaunchContext& context) const {
  const float alpha = 1;
  const float beta = c ? 1 : 0;  // At 0, C is not read.
  check(cublas_lt().matmul(handle_, product_.get(), &alpha, a.data, a_.get(), b.data, b_.get(), &beta,
                           c ? c.data : d.data, d_.get(), d.data, d_.get(), &algorithm_, context.workspace,
                           workspace_bytes_, static_cast<cudaStream_t>(context.stream)),
        "multiplying matrices");
}

}  // namespace floorline::cuda
