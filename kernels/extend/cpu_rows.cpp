#include <algorithm>

#include "kernels/extend/extend.h"

namespace floorline {
namespace {

// Through the workspace, since y may be x.
void extend_rows(const Extend& op, const LaunchContext& context) {
  auto* const table = reinterpret_cast<int32_t*>(context.workspace);
  int32_t* next = table;
  for (int row = 0; row < op.y.rows; ++row)
    for (int column = 0; column < op.y.width; ++column) *next++ = op.element(row, column);
  std::copy(table, next, op.y.row<int32_t>(0));
}

}  // namespace

Variants<Extend> Extend::cpu_variants() {
  constexpr auto kWorkspaceBytes = [](const Extend& op, const DeviceInfo&) { return op.y.aligned_bytes(); };
  static constexpr Variant<Extend> kTable[] = {
      {.name = "rows", .workspace_bytes = kWorkspaceBytes, .launch = extend_rows}};
  return kTable;
}

}  // namespace floorline
