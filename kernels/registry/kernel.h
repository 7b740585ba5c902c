#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/registry/op.h"

namespace floorline {

// A row of an op's variant table with the op's type erased, for code that treats all ops alike.
struct Kernel {
  std::string_view name;
  Origin origin = Origin::kHandWritten;
  bool is_experimental = false;
  Layout weight_layout = Layout::kRows;
  std::function<Support(const Op&, const DeviceInfo&)> supports;
  std::function<size_t(const Op&, const DeviceInfo&)> workspace_bytes;
  std::function<std::shared_ptr<const Prepared>(const Op&, const DeviceInfo&)> prepare;
  std::function<void(const Op&, const LaunchContext&)> launch;
  std::function<std::vector<Operand*>(Op&, const DeviceInfo&)> narrowable;  // May be empty.
  int candidate = 0;
  std::function<std::vector<Kernel>(const Op&, const DeviceInfo&)>
      candidates;  // All its variant's, for a supported op.

  std::string label() const;  // "cublaslt" for candidate 0, and then "cublaslt:1".
};

// The table for this kind of op, in order. It is empty for CUDA in a build without it, and for most composite ops on
// the CPU.
std::vector<Kernel> kernels_for(const Op& op, DeviceKind device);

// Every candidate of the rows that support the op.
std::vector<Kernel> candidates_in(const std::vector<Kernel>& table, const Op& op, const DeviceInfo& device);

}  // namespace floorline
