// Whether the presets' steps could keep 64 threads busy. The linker sends every parallel_for here, where its tasks are
// counted and not run.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "engine/runtime/cost.h"
#include "kernels/workbench/harness.h"
#include "kernels/workbench/shape_text.h"

namespace {
int most_tasks = 0;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" void __wrap__ZN9floorline3cpu9run_tasksEiiPFvPKviiES2_(int, int tasks, void (*)(const void*, int, int),
                                                                  const void*) {
  most_tasks = std::max(most_tasks, tasks);
}

namespace floorline::test {
namespace {

constexpr int kThreads = 64;

void expect_enough_tasks(const Op& kind, const std::string& shape, int least = kThreads) {
  for (const auto& [precision, unit] : {std::pair{Precision::kFp32, Bf16Unit::kOff},
                                        {Precision::kBf16, Bf16Unit::kAvx512},
                                        {Precision::kBf16, Bf16Unit::kAmx}}) {
    const auto cpu = open_cpu(kThreads, unit);
    const Op op = parse_shape(kind, shape, precision, DeviceKind::kCpu);
    const Kernel kernel = candidates_in(kernels_for(op, DeviceKind::kCpu), op, cpu->info()).front();
    const SeededOp seeded(op, kernel.weight_layout, 1);
    most_tasks = 0;
    Harness(seeded, kernel, *cpu).run();
    EXPECT_GE(most_tasks, least) << describe(op);
  }
}

}  // namespace
}  // namespace floorline::test
