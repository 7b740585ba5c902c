#include "kernels/linear_norm/cuda_variants.h"

namespace floorline {
namespace {

constexpr int kFewestRows = 5;  // With fewer, norm_linear does without the norm's launch at next to no cost.

// The product is the linear layer's own. The kernel that adds up its partial sums also normalises them.
template <const cuda::SplitProduct& kProduct>
constexpr Variant<LinearNorm> normalizing(std::string_view name) {
  return {
      .name = name,
      .supports =
          [](const LinearNorm& op, const DeviceInfo& device) {
            if (op.norm.y.rows < kFewestRows) return needs("at least 5 rows");
            const Support of_norm = cuda::supports_normalizing_partial_sums(op);
            return of_norm ? kProduct.supports(op.linear, device) : of_norm;
          },
      .candidates = [](const LinearNorm&, const DeviceInfo&) { return kProduct.candidates; },
      .workspace_bytes = [](const LinearNorm& op,
                            const DeviceInfo& device) { return kProduct.workspace_bytes(op.linear, device); },
      .launch =
          [](const LinearNorm& op, const LaunchContext& context) {
            cuda::add_and_normalize_partial_sums(op, kProduct.launch(op.linear, context), context);
          },
  };
}

void launch_linear_then_norm(const LinearNorm& op, const LaunchContext& context) {
  LayerNorm norm = op.norm;
  norm.x = op.linear.y;
  launch_plainest_on_gpu(op.linear, context);
  launch_plainest_on_gpu(norm, context);
}

}  // namespace

Variants<LinearNorm> LinearNorm::cuda_variants() {
  static constexpr Variant<LinearNorm> kTable[] = {
      normalizing<cuda::kSkinny>("skinny"),
      normalizing<cuda::kWgmmaSplitK>("wgmma"),
      normalizing<cuda::kSplitK>("split_k"),
      {.name = "in_turn", .launch = launch_linear_then_norm},
  };
  return kTable;
}

}  // namespace floorline
