// A token's entries are summed into its place in y and normalised there, while it is in the first-level cache.

#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"
#include "kernels/embedding/embedding.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/embedding/cpu_vector.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

template <typename Element>
void add_entry(const Embedding::Lookup& lookup, int token, float* y) {
  const Operand& table = lookup.table;
  const int entry = lookup.entry(token);
  const Vector scale = splat(lookup.scale);
  for (int i = 0; i < table.width; i += kLanes) {
    const Element* values = static_cast<const Element*>(table.data) + table.offset(entry, i);
    Element gathered[kLanes];
    // In panels an entry's elements lie a cache line apart. That costs less than a second copy of the table.
    if (table.layout == Layout::kPanels) {
      for (int lane = 0; lane < kLanes; ++lane) gathered[lane] = values[table.offset(0, lane)];
      values = gathered;
    }
    store(hn::MulAdd(load(values), scale, load(y + i)), y + i);
  }
}

void embed(const Embedding& op, const LaunchContext& context) {
  for_each_row(context.device, op.y, [&](int token) HWY_ATTR {
    float* y = op.y.row<float>(token);
    std::fill_n(y, op.y.padded_width(), 0.F);
    for (const Embedding::Lookup& lookup : op.lookups) {
      if (!lookup.table) break;
      with_element_type(lookup.table.dtype, [&]<typename Element>(Element*) { add_entry<Element>(lookup, token, y); });
    }
    if (op.gamma) normalize_row(y, y, op.y.width, op.gamma.row<float>(0), op.beta.row<float>(0), op.epsilon);
  });
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline {

Variants<Embedding> Embedding::cpu_variants() {
  using namespace cpu;
  HWY_EXPORT(embed);
  static constexpr Variant<Embedding> kTable[] = {{.name = "vector", .launch = FLOORLINE_DISPATCH(embed)}};
  return kTable;
}

}  // namespace floorline
#endif
