#include "tests/support/processors.h"

#include <gtest/gtest.h>

#include "kernels/cpu/bf16_unit.h"
#include "kernels/cpu/targets.h"
#include "tests/support/amx_emulator.h"

// After targets.h, so that it lists the instruction sets that the kernels were compiled for.
#include <hwy/targets.h>

namespace floorline::test {
namespace {

void with_target(int64_t target, Bf16Unit unit, int threads, const WithCpu& action) {
  SCOPED_TRACE(testing::Message() << hwy::TargetName(target) << ", bf16 " << name_in(cpu::kBf16UnitNames, unit));
  hwy::SetSupportedTargetsForTest(target);
  action(open_cpu(threads, unit));
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace

void for_each_instruction_set(const WithCpu& action, int threads) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) with_target(target, Bf16Unit::kOff, threads, action);
}

void for_each_bf16_unit(const WithCpu& action, int threads) {
  std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  if (!cpu::can_use(Bf16Unit::kAvx512)) std::erase(targets, HWY_AVX3);
  for (const Bf16Unit unit : testable_bf16_units()) {
    if (unit == Bf16Unit::kAmx) targets.resize(1);  // Its own code is the same in each, and emulating it is slow.
    for (const int64_t target : targets) with_target(target, unit, threads, action);
  }
}

}  // namespace floorline::test
