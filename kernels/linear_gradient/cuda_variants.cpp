#include "kernels/linear_gradient/cuda_variants.h"
#include "kernels/cuda/matmul.h"

namespace floorline {
namespace {

// cuBLASLt is asked for yᵀ = rightᵀ · leftᵀ. Its fast kernels need rows of whole 16-byte units, which a vocabulary of
// 50,257 does not give, so it takes in both factors' padding. The right one's reaches only y's. The left one's, which
// is dy's, reaches dweight's spare rows. In dx it is summed against the weight's rows of zeros, and so is cleared
// first.
cuda::Matmul matmul_for_gradient(const GradientProduct& product, const DeviceInfo& device) {
  const auto& [left, right, addend, y, is_transposed, allow_tf32] = product;
  cuda::MatmulDescriptor descriptor = cuda::Matmul::describe(left.dtype, allow_tf32);
  descriptor.set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSB, is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  const int rows = is_transposed ? left.padded_width() : left.rows;
  const int depth = is_transposed ? left.rows : left.padded_width();
  return {device, std::move(descriptor), cuda::MatrixLayout(right.dtype, right.padded_width(), depth, right.stride),
          cuda::MatrixLayout(left.dtype, left.padded_width(), left.rows, left.stride),
          cuda::MatrixLayout(y.dtype, y.padded_width(), rows, y.stride)};
}

template <typename Typed>
std::shared_ptr<const Prepared> prepare_gradient_product(const Typed& op, const DeviceInfo& device, int candidate) {
  const GradientProduct product = op.product();
  auto matmul = std::make_shared<cuda::Matmul>(matmul_for_gradient(product, device));
  matmul->choose(candidate, device, product.y.rows, product.depth(), product.y.width);
  return matmul;
}

template <typename Typed>
void launch_gradient_product(const Typed& op, const LaunchContext& context) {
  const GradientProduct product = op.product();
  if (!product.is_transposed) cuda::clear_padding(product.left, context);
  static_cast<const cuda::Matmul&>(*context.prepared)
      .launch(product.right, product.left, product.addend, product.y, context);
}

template <typename Typed>
constexpr Variant<Typed> kGradientProducts[] = {
    {.name = "cublaslt",
     .origin = Origin::kLibrary,
     .supports = [](const Typed& op, const DeviceInfo& device) { return cuda::Matmul::supports(op.dy.dtype, device); },
     .candidates = [](const Typed& op,
                      const DeviceInfo& device) { return matmul_for_gradient(op.product(), device).candidates(); },
     .workspace_bytes = [](const Typed&, const DeviceInfo& device) { return cuda::Matmul::workspace_bytes(device); },
     .prepare = prepare_gradient_product<Typed>,
     .launch = launch_gradient_product<Typed>},
    {.name = "tiled",
     .launch = [](const Typed& op,
                  const LaunchContext& context) { cuda::launch_gradient_product_tiled(op.product(), context); }},
};

}  // namespace

Variants<LinearInputGradient> LinearInputGradient::cuda_variants() { return kGradientProducts<LinearInputGradient>; }
Variants<LinearWeightGradient> LinearWeightGradient::cuda_variants() { return kGradientProducts<LinearWeightGradient>; }

}  // namespace floorline
