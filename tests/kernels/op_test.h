#pragma once

#include <functional>
#include <map>
#include <span>
#include <string_view>

#include "kernels/workbench/reference_check.h"
#include "tests/support/devices.h"

namespace floorline::test {

// For tests that each put one op's whole table through a list of cases. A variant that no case reaches fails the test.
class OpTest : public DeviceTest {
 protected:
  // Checks every candidate that supports the op, on the CPU with each instruction set and each unit for bf16.
  void check_variants(const Op& shapes, const ReferenceCheck::Adjust& adjust = {});

  // The same for each shape, in every precision that changes an operand's type or the arithmetic.
  void check_shapes(const Op& kind, std::initializer_list<const char*> shapes,
                    const ReferenceCheck::Adjust& adjust = {});

  bool on_cpu() const { return GetParam() == DeviceKind::kCpu; }
  std::span<const DType> activation_types() const;
  DType activations_for(DType weights) const { return on_cpu() ? DType::kF32 : weights; }

  void TearDown() override;

 private:
  std::map<std::string_view, int> cases_run_;
};

// True of cuBLASLt's and cuDNN's variants, and only in gpu-check's run under compute-sanitizer's racecheck.
bool crashes_racecheck(const Kernel& kernel);

// Replaces each element of an operand in host memory.
void transform(const Operand& operand, const std::function<double(int row, int column, double value)>& change);

}  // namespace floorline::test
