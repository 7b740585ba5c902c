#include "kernels/linear/cpu_variants.h"

#include <algorithm>

namespace floorline {
namespace {

constexpr int kStreamCounts[] = {8, 4, 2, 1};

// Timing a product this small would cost more than any choice could save.
bool is_tiny(const Linear& op) { return int64_t{op.weight.rows} * op.weight.width < 1 << 18; }

}  // namespace

int cpu::linear_candidates(const Gemm& op, const DeviceInfo&) { return is_tiny(op) ? 1 : 3; }

Support cpu::supports_linear_streams(const Gemm& op, const DeviceInfo&) {
  if (op.x.rows > 1) return needs("one row");
  return is_tiny(op) ? needs("at least 262,144 weights") : supported();
}

size_t cpu::linear_streams_workspace_bytes(const Gemm& op, const DeviceInfo& device) {
  const size_t rounded_bytes = matrix(DType::kBF16, 1, op.x.width).aligned_bytes();
  return linear_streams_sums_bytes(op) + (rounds_to_bf16(op.weight, device) ? rounded_bytes : 0);
}

// The guess is the most that the processor likes and that leave each thread a task.
int cpu::linear_streams_count(const Gemm& op, const LaunchContext& context) {
  const int most = context.device.name.starts_with("AMD") ? 2 : kStreamCounts[0];
  const auto guess = std::ranges::count_if(kStreamCounts, [&](int streams) {
    return streams > most || (streams > 1 && streams * context.device.threads * kRowMultiple > op.y.width);
  });
  return kStreamCounts[(guess + context.candidate) % std::size(kStreamCounts)];
}

// They do not depend on the threads, so neither does the result.
int cpu::linear_streams_parts(const Gemm& op) {
  constexpr int kLeastDepth = 1536, kEnoughPanels = 64;
  if (op.is_gated) return 1;
  return std::clamp(op.x.width / kLeastDepth, 1, ceil_div(kEnoughPanels * kRowMultiple, op.y.width));
}

size_t cpu::linear_streams_sums_bytes(const Gemm& op) {
  const int parts = linear_streams_parts(op);
  return parts > 1 ? matrix(DType::kF32, parts, op.y.width).aligned_bytes() : 0;
}

void cpu::multiply_alone(const Linear& op) {
  static const DeviceInfo one_thread;
  launch_linear_packed({op}, {.device = one_thread});
}

Variants<Linear> Linear::cpu_variants() {
  static constexpr Variant<Linear> kTable[] = {
      cpu::kStreams<Linear>,
      cpu::kPacked<Linear>,
      {.name = "dot_products", .launch = cpu::launch_linear_dot_products},
  };
  return kTable;
}

}  // namespace floorline
