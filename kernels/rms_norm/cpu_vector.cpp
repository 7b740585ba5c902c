// One pass sums a row's squares, and a second, from the first-level cache, writes it. Where only bf16 GEMMs read the
// result it is rounded on the way.

#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"
#include "kernels/rms_norm/rms_norm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rms_norm/cpu_vector.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/pairs-inl.h"
#include "kernels/rms_norm/cpu_scale-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

void rms_norm(const RmsNorm& op, const LaunchContext& context) {
  const int size = op.gamma.width;
  const float* const gamma = op.gamma.row<float>(0);
  for_each_row(context.device, op.y, [&](int row) HWY_ATTR {
    for (int first = 0; first < op.y.width; first += size) {
      const float* const x = op.x.row<float>(row) + first;
      const float scale = inverse_rms(x, size, op.epsilon);
      const auto result_at = [&](int i)
                                 FLOORLINE_INLINED { return scaled_by_gamma(x + i, scale, gamma + i, size - i); };
      if (op.y.dtype == DType::kBF16) {
        auto* const y = reinterpret_cast<Bf16Pair*>(op.y.row<uint16_t>(row));
        for (int i = 0; i < size; i += 2 * kLanes)
          store(round_to_pairs(result_at(i), result_at(i + kLanes)), y + i / 2);
      } else {
        for (int i = 0; i < size; i += kLanes) store_first(size - i, result_at(i), op.y.row<float>(row) + first + i);
      }
    }
  });
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline {

Variants<RmsNorm> RmsNorm::cpu_variants() {
  using namespace cpu;
  HWY_EXPORT(rms_norm);
  constexpr auto kNarrowable = [](RmsNorm& op, const DeviceInfo& device) {
    const bool is_whole_vectors = op.heads() == 1 && op.y.width % (2 * kRowMultiple) == 0;
    return is_whole_vectors && device.bf16_unit != Bf16Unit::kOff ? std::vector{&op.y} : std::vector<Operand*>();
  };
  static constexpr Variant<RmsNorm> kTable[] = {
      {.name = "vector", .launch = FLOORLINE_DISPATCH(rms_norm), .narrowable = kNarrowable}};
  return kTable;
}

}  // namespace floorline
#endif
