#include "kernels/linear/cpu_variants.h"

#include <algorithm>

namespace floorline {
namespace {

constexpr int kStreamCounts[] = {8, 4, 1};

// Timing a product this small would cost more than any choice could save.
bool is_tiny(const Linear& op) { return int64_t{op.weight.rows} * op.weight.width < 1 << 18; }

Support supports_streams(const Linear& op, const DeviceInfo&) {
  if (op.x.rows > 1) return needs("one row");
  return is_tiny(op) ? needs("at least 262,144 weights") : supported();
}

size_t streams_workspace_bytes(const Linear& op, const DeviceInfo& device) {
  const size_t rounded_bytes = matrix(DType::kBF16, 1, op.x.width).aligned_bytes();
  return cpu::linear_streams_sums_bytes(op) + (cpu::rounds_to_bf16(op, device) ? rounded_bytes : 0);
}

// With an odd width, x's last pair would hold padding.
std::vector<Operand*> x_and_y(Linear& op, const DeviceInfo& device) {
  if (!cpu::rounds_to_bf16(op, device)) return {};
  return op.x.width % 2 == 0 ? std::vector{&op.x, &op.y} : std::vector{&op.y};
}

int three_unless_tiny(const Linear& op, const DeviceInfo&) { return is_tiny(op) ? 1 : 3; }

}  // namespace

// The guess is the most that leave each thread a task.
int cpu::linear_streams_count(const Linear& op, const LaunchContext& context) {
  const auto guess = std::ranges::count_if(kStreamCounts, [&](int streams) {
    return streams > 1 && streams * context.device.threads * kRowMultiple > op.y.width;
  });
  return kStreamCounts[(guess + context.candidate) % std::size(kStreamCounts)];
}

// They do not depend on the threads, so neither does the result.
int cpu::linear_streams_parts(const Linear& op) {
  constexpr int kLeastDepth = 1536, kEnoughPanels = 64;
  return std::clamp(op.x.width / kLeastDepth, 1, ceil_div(kEnoughPanels * kRowMultiple, op.y.width));
}

size_t cpu::linear_streams_sums_bytes(const Linear& op) {
  const int parts = linear_streams_parts(op);
  return parts > 1 ? matrix(DType::kF32, parts, op.y.width).aligned_bytes() : 0;
}

void cpu::multiply_alone(const Linear& op) {
  static const DeviceInfo one_thread;
  launch_linear_packed(op, {.device = one_thread});
}

Variants<Linear> Linear::cpu_variants() {
  static constexpr Variant<Linear> kTable[] = {
      {.name = "streams",
       .weight_layout = Layout::kPanels,
       .supports = supports_streams,
       .candidates = three_unless_tiny,
       .workspace_bytes = streams_workspace_bytes,
       .launch = cpu::launch_linear_streams},
      {.name = "packed",
       .weight_layout = Layout::kPanels,
       .candidates = three_unless_tiny,
       .workspace_bytes = cpu::linear_packed_workspace_bytes,
       .launch = cpu::launch_linear_packed,
       .narrowable = x_and_y},
      {.name = "dot_products", .launch = cpu::launch_linear_dot_products},
  };
  return kTable;
}

}  // namespace floorline
