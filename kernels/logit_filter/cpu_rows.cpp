#include "kernels/cpu/threads.h"
#include "kernels/logit_filter/row_filter.h"

namespace floorline {
namespace {

void filter_by_row(const LogitFilter& op, const LaunchContext& context) {
  cpu::parallel_for(context.device.threads, op.y.rows, [&](int row, int) {
    RowFilter<OneThread>::apply(op, row, [&](int id) { return op.logits.row<float>(row)[id]; });
  });
}

}  // namespace

Variants<LogitFilter> LogitFilter::cpu_variants() {
  static constexpr Variant<LogitFilter> kTable[] = {{.name = "rows", .launch = filter_by_row}};
  return kTable;
}

}  // namespace floorline
