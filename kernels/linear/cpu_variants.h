#pragma once

#include "kernels/linear/linear.h"

namespace floorline::cpu {

// What the kernels take: a linear layer, or a gated one, whose weight has two panels for each of y's.
struct Gemm : Linear {
  bool is_gated = false;

  int factors() const { return is_gated ? 2 : 1; }
  int panels() const { return factors() * ceil_div(y.width, kRowMultiple); }
};

inline Gemm gemm_of(const Linear& op) { return {op}; }

inline bool rounds_to_bf16(const Operand& weight, const DeviceInfo& device) {
  return weight.dtype == DType::kBF16 && device.bf16_unit != Bf16Unit::kOff;
}

int linear_candidates(const Gemm& op, const DeviceInfo& device);

Support supports_linear_streams(const Gemm& op, const DeviceInfo& device);
int linear_streams_count(const Gemm& op, const LaunchContext& context);
int linear_streams_parts(const Gemm& op);
size_t linear_streams_sums_bytes(const Gemm& op);  // The workspace starts with the parts' sums, and then has x rounded.
size_t linear_streams_workspace_bytes(const Gemm& op, const DeviceInfo& device);
void launch_linear_streams(const Gemm& op, const LaunchContext& context);

size_t linear_packed_workspace_bytes(const Gemm& op, const DeviceInfo& device);
void launch_linear_packed(const Gemm& op, const LaunchContext& context);
void multiply_alone(const Linear& op);  // In fp32 on the calling thread, for other ops' GEMMs. See cpu/panels.h.

void launch_linear_dot_products(const Linear& op, const LaunchContext& context);

// The rows that the tables of Linear and GatedLinear share.

template <auto kFunction, typename Op, typename Argument>
auto as_gemm(const Op& op, const Argument& argument) {
  return kFunction(gemm_of(op), argument);
}

// With an odd width, x's last pair would hold padding.
template <typename Op>
std::vector<Operand*> x_and_y(Op& op, const DeviceInfo& device) {
  if (!rounds_to_bf16(op.weight, device)) return {};
  return op.x.width % 2 == 0 ? std::vector{&op.x, &op.y} : std::vector{&op.y};
}

template <typename Op>
inline constexpr Variant<Op> kStreams{.name = "streams",
                                      .weight_layout = Layout::kPanels,
                                      .supports = as_gemm<supports_linear_streams>,
                                      .candidates = as_gemm<linear_candidates>,
                                      .workspace_bytes = as_gemm<linear_streams_workspace_bytes>,
                                      .launch = as_gemm<launch_linear_streams>};

template <typename Op>
inline constexpr Variant<Op> kPacked{.name = "packed",
                                     .weight_layout = Layout::kPanels,
                                     .supports = [](const Op&, const DeviceInfo&) { return supported(); },
                                     .candidates = as_gemm<linear_candidates>,
                                     .workspace_bytes = as_gemm<linear_packed_workspace_bytes>,
                                     .launch = as_gemm<launch_linear_packed>,
                                     .narrowable = x_and_y};

}  // namespace floorline::cpu
