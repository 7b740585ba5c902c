// Whether the presets' steps could keep 64 threads busy. The linker sends every parallel_for here, where its tasks are
// counted and not run.

#include <gtest/gtest.h>

#include "bench/input/random_batch.h"
#include "engine/models/loaded_network.h"
#include "engine/runtime/cost.h"
#include "engine/runtime/executor.h"
#include "kernels/contract/work.h"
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

// About 100 µs on one core. Anything shorter gains little from many threads.
bool is_large(const Op& op) {
  const Cost cost = cost_of(op, [](const QueriesAndKeys& keys) { return 1.0 * keys.queries.rows * keys.most_keys; });
  return cost.floor_us({.flops_per_second = 200e9, .bytes_per_second = 30e9}) >= 100;
}

struct Work {
  const char* preset;
  int sequences;
  int length;
  bool backward = false;
};

void expect_enough_tasks(const Work& work, Precision precision, Bf16Unit unit) {
  LoadedNetwork loaded = load_network(ModelSource(work.preset), {.random_weights = true});
  const auto model =
      std::make_shared<Model>(std::move(loaded.network), std::move(loaded.weights), open_cpu(kThreads, unit),
                              ModelOptions{.precision = precision, .tuning = {.mode = Tuning::kOff}});
  Executor executor(model, {.round_capacity = false, .plan = {.backward = work.backward}});
  executor.load(random_batch(model->network(), work.sequences, work.length, {.labels = work.backward}));

  std::vector<int> tasks;  // Of whatever came before the first step, and then of each.
  const std::function<void()> end_step = [&] { tasks.push_back(std::exchange(most_tasks, 0)); };
  executor.compute(executor.phases().front(), 1, {.poll = &end_step});
  end_step();

  const Plan& plan = executor.plan();
  ASSERT_EQ(tasks.size(), plan.steps.size() + 1);
  int large_steps = 0;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    if (!is_large(plan.graph.nodes[i].op)) continue;
    ++large_steps;
    // Each of its tasks adds up whole cache lines of columns, in the rows' order, and BERT has 48 of those.
    EXPECT_GE(tasks[i + 1], std::holds_alternative<ScatterAdd>(plan.graph.nodes[i].op) ? 48 : kThreads)
        << work.preset << ", " << plan.steps[i].name << ": " << describe(plan.graph.nodes[i].op);
  }
  EXPECT_GT(large_steps, 0);
}

TEST(ManyThreads, HaveATaskEachInEveryLargeStep) {
  for (const Work& work : {Work{"preset:distilbert", 1, 16},
                           {"preset:bert-base", 1, 128},
                           {"preset:bert-base", 8, 128},
                           {"preset:bert-base", 2, 512},
                           {"preset:gpt2", 1, 8},
                           {"preset:mnist", 64, 0},
                           {"preset:bert-base", 8, 128, true},
                           {"preset:mnist", 64, 0, true}}) {
    expect_enough_tasks(work, Precision::kFp32, Bf16Unit::kOff);
    expect_enough_tasks(work, Precision::kBf16, Bf16Unit::kAvx512);
    expect_enough_tasks(work, Precision::kBf16, Bf16Unit::kAmx);
  }
}

int tasks_of(const Op& kind, const char* shape) {
  const auto cpu = open_cpu(kThreads, Bf16Unit::kOff);
  const Op op = parse_shape(kind, shape, Precision::kFp32, DeviceKind::kCpu);
  const Kernel kernel = candidates_in(kernels_for(op, DeviceKind::kCpu), op, cpu->info()).front();
  const SeededOp seeded(op, kernel.weight_layout, 1);
  most_tasks = 0;
  Harness(seeded, kernel, *cpu).run();
  return most_tasks;
}

// A decode step's kernels read what the earlier ones wrote, so these are counted alone.
TEST(ManyThreads, HaveATaskEachInDecoding) {
  EXPECT_GE(tasks_of(CachedAttention{}, "1x1024x12x64"), kThreads);
  for (const char* shape : {"1x768x2304", "1x768x3072", "1x3072x768"})
    EXPECT_GE(tasks_of(Linear{}, shape), kThreads) << shape;
}

}  // namespace
}  // namespace floorline::test
