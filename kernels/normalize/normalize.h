#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "kernels/variant.h"

namespace floorline {

// y[r, :] = x[r, :] / max(‖x[r, :]‖, kLeastNorm), with the L2 norm
struct Normalize {
  static constexpr std::string_view kName = "normalize";
  static constexpr float kLeastNorm = 1e-12F;  // As in PyTorch.

  Operand x;  // [rows, width]
  Operand y;  // [rows, width]

  auto inputs() { return std::array{&x}; }
  auto outputs() { return std::array{&y}; }

  static Variants<Normalize> cpu_variants();
  static Variants<Normalize> cuda_variants();
};

std::vector<double> reference(const Normalize& op);

}  // namespace floorline
