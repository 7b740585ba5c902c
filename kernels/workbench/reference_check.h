#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "kernels/registry/kernel.h"
#include "kernels/workbench/expected.h"
#include "kernels/workbench/harness.h"
#include "kernels/workbench/seeded_op.h"

namespace floorline {

struct Verdict {
  std::optional<std::string> fault;
  std::optional<double> error;   // The largest in any element, if the kernel ran and all are numbers.
  double share_of_bound = 0;     // The most that any element uses of the error that it is allowed.
  bool has_wrong_value = false;  // If so, that is the fault.
};

// Runs kernels on seeded operands of one op's shapes, and compares every element with the float64 reference. The memory
// around the outputs must stay as it was, and so must the inputs, but for the op's update.
class ReferenceCheck {
 public:
  // Changes the seeded inputs, in host memory.
  using Adjust = std::function<void(const Op&)>;

  // Without `adjust`, a GEMM's rows repeat after the first few dozen, so that its reference takes seconds at any
  // size.
  explicit ReferenceCheck(const Op& shapes, Adjust adjust = {}, Draw draw = {})
      : shapes_(shapes), adjust_(std::move(adjust)), draw_(draw) {}

  Verdict run(const Kernel& kernel, const Device& device, KernelOptions options = {});

  const SeededOp& seeded_for(Layout weight_layout);
  Verdict run(Harness& harness, KernelOptions options);  // One more run of a harness that holds those operands.

 private:
  Op shapes_;
  Adjust adjust_;
  Draw draw_;
  std::map<Layout, SeededOp> seeded_;
  std::vector<Expected> outputs_;
  Expected update_;
};

}  // namespace floorline
