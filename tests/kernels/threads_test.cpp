#include "kernels/cpu/threads.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <latch>
#include <numeric>
#include <thread>

#include "kernels/workbench/harness.h"
#include "kernels/workbench/shape_text.h"
#include "tests/support/processors.h"

namespace floorline::test {
namespace {

using cpu::parallel_for;

// Nothing here is atomic, so ThreadSanitizer sees two threads with one number, or a step that ends early.
bool runs_each_task_once(int threads, int tasks) {
  std::vector<int> runs(tasks), by_thread(threads);
  parallel_for(threads, tasks, [&](int task, int thread) {
    ++runs.at(task);
    ++by_thread.at(thread);
  });
  return std::ranges::count(runs, 1) == tasks && std::accumulate(by_thread.begin(), by_thread.end(), 0) == tasks;
}

RC_GTEST_PROP(Threads, RunEachTaskOnceInStepAfterStep, ()) {
  const int threads = *rc::gen::inRange(1, 9);
  for (int step = 0; step < 50; ++step) RC_ASSERT(runs_each_task_once(threads, *rc::gen::inRange(0, 40)));
}

TEST(Threads, RunAStepInsideATask) {
  std::vector<int> are_right(9);
  parallel_for(3, 9, [&](int task, int) { are_right[task] = runs_each_task_once(3, 7); });
  EXPECT_THAT(are_right, testing::Each(1));
}

TEST(Threads, ServeSeveralCallersAtOnce) {
  std::vector<std::jthread> callers;
  for (int threads = 2; threads <= 4; ++threads)
    callers.emplace_back([threads] {
      for (int step = 0; step < 500; ++step) ASSERT_TRUE(runs_each_task_once(threads, step % 17));
    });
}

// Each task waits for the other, so this ends only if the helper takes one.
pthread_t helper_of_two() {
  std::latch both(2);
  pthread_t helper{};
  parallel_for(2, 2, [&](int, int thread) {
    if (thread == 1) helper = pthread_self();
    both.arrive_and_wait();
  });
  return helper;
}

TEST(Threads, WakeFromSleep) {
  const pthread_t helper = helper_of_two();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_EQ(helper_of_two(), helper);
}

#ifndef __SANITIZE_THREAD__  // It holds signals back, and allows no threads after a fork.
sem_t is_held, may_go;

TEST(Threads, DoNotWaitForOneThatHasLostItsProcessor) {
  ASSERT_EQ(sem_init(&is_held, 0, 0) | sem_init(&may_go, 0, 0), 0);
  const auto before = std::signal(SIGUSR1, [](int) {
    sem_post(&is_held);
    sem_wait(&may_go);
  });
  ASSERT_EQ(pthread_kill(helper_of_two(), SIGUSR1), 0);
  sem_wait(&is_held);
  for (int tasks = 2; tasks < 20; ++tasks) EXPECT_TRUE(runs_each_task_once(2, tasks));
  sem_post(&may_go);
  std::signal(SIGUSR1, before);
}

TEST(Threads, StartAnewInAForkedChild) {
  helper_of_two();
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    helper_of_two();
    _exit(0);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}
#endif

// Many threads cut a step into other tasks.
TEST(Threads, DoNotChangeABitOfAResult) {
  const std::pair<Op, const char*> cases[] = {
      {Linear{}, "1x3101x90"},           {Linear{}, "16x100x200+gelu"},       {Linear{}, "131x70x90+residual"},
      {Attention{}, "2x70x2x24+masked"}, {Attention{}, "1x90x1x16+causal"},   {CachedAttention{}, "2x300x2x16"},
      {ConvBlock{}, "2x15x12"},          {LinearInputGradient{}, "40x70x90"}, {LinearWeightGradient{}, "70x40x50"}};
  for (const auto& [kind, shape] : cases) {
    for (const Precision precision : {Precision::kFp32, Precision::kBf16}) {
      const Op op = parse_shape(kind, shape, precision, DeviceKind::kCpu);
      for_each_bf16_unit(
          [&](const auto& alone) {
            const Kernel kernel = candidates_in(kernels_for(op, DeviceKind::kCpu), op, alone->info()).front();
            const SeededOp seeded(op, kernel.weight_layout);
            const auto result_on = [&](const Device& cpu) {
              Harness harness(seeded, kernel, cpu);
              harness.run();
              EXPECT_TRUE(harness.guards_intact());
              return harness.read(outputs(harness.op()).front());
            };
            const std::vector<float> expected = result_on(*alone);
            for (const int threads : {3, 64})
              EXPECT_TRUE(result_on(*open_cpu(threads, alone->info().bf16_unit)) == expected)
                  << threads << ": " << describe(op);
          },
          1);
    }
  }
}

}  // namespace
}  // namespace floorline::test
