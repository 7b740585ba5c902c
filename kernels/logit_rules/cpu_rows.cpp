#include <algorithm>

#include "kernels/cpu/threads.h"
#include "kernels/logit_rules/row_rules.h"

namespace floorline {
namespace {

void apply_rules_by_row(const LogitRules& op, const LaunchContext& context) {
  cpu::parallel_for(context.device.threads, op.y.rows, [&](int row, int) {
    std::copy_n(op.logits.row<float>(row), op.y.width, op.y.row<float>(row));
    RowRules<OneThread>(op, row, reinterpret_cast<float*>(context.workspace)).apply();
  });
}

}  // namespace

Variants<LogitRules> LogitRules::cpu_variants() {
  constexpr auto kWorkspaceBytes = [](const LogitRules& op, const DeviceInfo&) {
    return sizeof(float) * op.y.rows * rule_scratch_size(op);
  };
  static constexpr Variant<LogitRules> kTable[] = {
      {.name = "rows", .workspace_bytes = kWorkspaceBytes, .launch = apply_rules_by_row}};
  return kTable;
}

}  // namespace floorline
