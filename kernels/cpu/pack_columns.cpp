#include "kernels/cpu/panels.h"
#include "kernels/cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/pack_columns.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/pairs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

template <typename Factor>
void pack_columns_as(const Operand& from, const Operand& to) {
  write_columns_as_panels(from.row<float>(0), from.stride, from.rows, from.width, static_cast<Factor*>(to.data),
                          int64_t{count_of<Factor>(to.stride)} * kPanelWidth);
}

void pack_columns_in_vectors(const Operand& from, const Operand& to) {
  to.dtype == DType::kBF16 ? pack_columns_as<Bf16Pair>(from, to) : pack_columns_as<float>(from, to);
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline::cpu {

void pack_columns(const Operand& from, const Operand& to) {
  HWY_EXPORT(pack_columns_in_vectors);
  HWY_DYNAMIC_DISPATCH(pack_columns_in_vectors)(from, to);
}

}  // namespace floorline::cpu
#endif
