// The calling thread normalizes the few rows of a decoding step, which takes less time than handing out a step would.
// The kernels after that are the linear layer's own.

#include "kernels/gated_linear/cpu_gemm.h"
#include "kernels/rms_linear/rms_linear.h"

namespace floorline {
namespace {

constexpr int kMostRows = 16;

template <typename Projection, const Variant<Projection>& kGemm>
constexpr Variant<RmsProjection<Projection>> after_norm(std::string_view name, bool takes_any_rows = false) {
  using Op = RmsProjection<Projection>;
  constexpr auto kSupports = [](const Op& op, const DeviceInfo& device) {
    return op.norm.x.rows > kMostRows ? needs("at most 16 rows") : kGemm.supports(op.linear, device);
  };
  constexpr auto kWorkspaceBytes = [](const Op& op, const DeviceInfo& device) {
    return op.norm.y.aligned_bytes() + kGemm.workspace_bytes(op.linear, device);
  };
  constexpr auto kLaunch = [](const Op& op, const LaunchContext& context) {
    static const DeviceInfo one_thread;
    const Op bound = op.through(context.workspace);
    RmsNorm::cpu_variants().front().launch(bound.norm, {.device = one_thread});
    LaunchContext rest = context;
    rest.workspace += op.norm.y.aligned_bytes();
    kGemm.launch(bound.linear, rest);
  };
  return {.name = name,
          .weight_layout = Layout::kPanels,
          .supports = takes_any_rows ? nullptr : +kSupports,
          .candidates = [](const Op& op, const DeviceInfo& device) { return kGemm.candidates(op.linear, device); },
          .workspace_bytes = kWorkspaceBytes,
          .launch = kLaunch};
}

template <typename Projection>
Variants<RmsProjection<Projection>> rms_variants_on_cpu() {
  static constexpr Variant<RmsProjection<Projection>> kTable[] = {
      after_norm<Projection, cpu::kStreams<Projection>>("streams"),
      after_norm<Projection, cpu::kPacked<Projection>>("packed"),
      after_norm<Projection, cpu::kPacked<Projection>>("in_turn", true)};
  return kTable;
}

}  // namespace

template <>
Variants<RmsLinear> RmsLinear::cpu_variants() {
  return rms_variants_on_cpu<Linear>();
}

template <>
Variants<RmsGatedLinear> RmsGatedLinear::cpu_variants() {
  return rms_variants_on_cpu<GatedLinear>();
}

}  // namespace floorline
