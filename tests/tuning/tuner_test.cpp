// The tuner's budget, buckets and tables, with kernels that only take time.

#include "kernels/workbench/tuner.h"

#include <gmock/gmock.h>

#include <fstream>
#include <random>

#include "engine/passes/choose.h"
#include "kernels/workbench/shape_text.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/tuning/scripted_gpu.h"

namespace floorline::test {
namespace {

using testing::Contains;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

Op shaped(const Op& kind, const std::string& shape) {
  return parse_shape(kind, shape, Precision::kFp16, DeviceKind::kCuda);
}

Op gemm(int rows, int width = 8) { return shaped(Linear{}, fmt::format("{}x8x{}", rows, width)); }

class Budget : public testing::Test {
 protected:
  // As a new process has it.
  Tuner start(Tuning mode = Tuning::kAuto) {
    lines.clear();
    return {gpu,
            {.mode = mode,
             .folder = folder.path(),
             .on_progress = [this](const std::string& line) { lines.push_back(line); },
             .tables = tables,
             .clock = gpu.clock()},
            {},
            [this](const std::string& warning) { warnings.push_back(warning); }};
  }

  // The library's second candidate is the fastest, and then ours.
  std::vector<Kernel> rivals(double scale = 1) const {
    return {gpu.kernel_taking(10 * scale, "cublaslt", Origin::kLibrary),
            gpu.kernel_taking(6 * scale, "cublaslt", Origin::kLibrary, 1), gpu.kernel_taking(8 * scale, "ours"),
            gpu.kernel_taking(9 * scale, "ours", Origin::kHandWritten, 1)};
  }

  // Both return the seconds that it took.
  double tune(Tuner& tuner, const std::vector<TuningTask>& tasks) {
    const double before_us = gpu.script.now_us;
    tuner.tune_within_budget(tasks);
    return (gpu.script.now_us - before_us) / 1e6;
  }
  double tune(const std::vector<TuningTask>& tasks) {
    Tuner tuner = start();
    return tune(tuner, tasks);
  }

  std::string winner(const Op& op, const std::vector<Kernel>& kernels) {
    return rank_by_time(kernels, start(Tuning::kCached).times_of(op, kernels)).front().label();
  }

  // Moves the cache's file among the shipped tables.
  void ship() {
    const std::filesystem::path file = start().cache().file();
    table_name_ = file.filename();
    std::getline(std::ifstream(file), table_text_, '\0');
    std::filesystem::remove(file);
    tables = {{table_name_, table_text_}};
  }

  ScriptedGpu gpu;
  ScratchFolder folder;
  std::vector<EmbeddedFile> tables;
  std::vector<std::string> lines, warnings;

 private:
  std::string table_name_, table_text_;
};

TEST_F(Budget, TunesABucketOnceAndSaysSo) {
  EXPECT_GT(tune({{gemm(100), rivals()}}), 0);
  EXPECT_THAT(lines,
              ElementsAre("tuning 1 shape for this GPU, once, for up to 3 s", "tuning linear 100x8x8: 4 candidates"));
  for (const int rows : {65, 100, 128}) {
    EXPECT_EQ(tune({{gemm(rows), rivals()}}), 0) << rows;
    EXPECT_THAT(lines, IsEmpty());
  }
  for (const int rows : {64, 129}) EXPECT_GT(tune({{gemm(rows), rivals()}}), 0) << rows;
}

TEST_F(Budget, ALibrarysNumberedCandidateServesOnlyTheShapeThatItWasTimedAt) {
  tune({{gemm(100), rivals()}});
  EXPECT_EQ(winner(gemm(100), rivals()), "cublaslt:1");
  EXPECT_EQ(winner(gemm(101), rivals()), "ours");
  EXPECT_EQ(winner(gemm(129), rivals()), "cublaslt");
}

TEST_F(Budget, TheNearestShapeDecidesAndOthersFillItsGapsInProportion) {
  start().cache().store(gemm(70), {{"cublaslt", 10}, {"ours", 5}, {"ours:1", 9}});
  start().cache().store(gemm(128), {{"cublaslt", 20}, {"ours", 30}});
  EXPECT_EQ(winner(gemm(80), rivals()), "ours");
  EXPECT_THAT(start().times_of(gemm(120), rivals()),
              ElementsAre(Pair("cublaslt", 20), Pair("ours", 30), Pair("ours:1", 18)));
}

TEST_F(Budget, IsSpentInOrderAndTheNextProcessGoesOn) {
  const auto tasks_at = [&](int rows) {
    std::vector<TuningTask> tasks;
    for (int width = 1; width <= 6; ++width) tasks.push_back({gemm(rows, width), rivals(4000)});
    return tasks;
  };
  Tuner first = start();
  EXPECT_THAT(tune(first, tasks_at(100)), DoubleNear(3, 0.4));
  EXPECT_THAT(lines.back(), HasSubstr("unfinished"));
  EXPECT_EQ(tune(first, tasks_at(110)), 0) << "a second budget in the same bucket";
  EXPECT_EQ(winner(gemm(100, 1), rivals()), "cublaslt:1");
  EXPECT_EQ(winner(gemm(100, 6), rivals()), "cublaslt");

  EXPECT_GT(tune(tasks_at(100)), 0);
  EXPECT_EQ(tune(tasks_at(100)), 0);
  for (const TuningTask& task : tasks_at(100)) EXPECT_EQ(winner(task.op, rivals()), "cublaslt:1");
}

// A process that meets a new length each time must not start again.
TEST_F(Budget, AnyKernelsAreAllTimedInTheEndWithLittleOverrun) {
  std::minstd_rand random(1);
  for (int width = 1; width <= 12; ++width) {
    const double scale = std::pow(10, random() % 6), slowest_s = 10 * scale / 1e6;
    SCOPED_TRACE(scale);
    int processes = 0;
    for (double seconds = 1; seconds > 0; ++processes) {
      ASSERT_LE(processes, 3);
      seconds = tune({{gemm(70 + processes, width), rivals(scale)}});
      EXPECT_LE(seconds, std::max(3.5, 2 * 4 * slowest_s));  // Two kernels, launched four times.
    }
    EXPECT_EQ(winner(gemm(128, width), rivals()), "ours");
  }
}

TEST_F(Budget, TimesANewVariantBesideTheOldAndKeepsTheRest) {
  start().cache().store(gemm(100), {{"cublaslt", 10}, {"cublaslt:1", 6}, {"ours", 8}, {"ours:1", 9}, {"gone", 7}});
  std::vector<Kernel> kernels = rivals();
  kernels.push_back(gpu.kernel_taking(2, "split_k"));
  EXPECT_EQ(winner(gemm(100), kernels), "cublaslt:1");
  EXPECT_GT(tune({{gemm(100), kernels}}), 0);
  EXPECT_EQ(winner(gemm(100), kernels), "split_k");
  EXPECT_THAT(start().cache().find(gemm(100)), Contains(Pair("gone", 7)));
  EXPECT_EQ(tune({{gemm(100), kernels}}), 0);
}

TEST_F(Budget, NeverCompilesALibrarysAttentionNorTakesItForAnotherShape) {
  const Op dense = shaped(Attention{}, "1x16x2x8"), masked = shaped(Attention{}, "1x14x2x8+masked");
  std::vector kernels{gpu.kernel_taking(10, "ours"), gpu.kernel_taking(1, "cudnn", Origin::kLibrary),
                      gpu.kernel_taking(5, "tiled")};
  tune({{dense, kernels}});
  EXPECT_EQ(winner(dense, kernels), "tiled");
  start(Tuning::kOn).times_of(dense, kernels);
  EXPECT_EQ(winner(dense, kernels), "cudnn");
  EXPECT_EQ(tune({{masked, kernels}}), 0);
  EXPECT_EQ(winner(masked, kernels), "tiled");
}

TEST_F(Budget, AShippedTableServesItsBucketsAfterTheCacheButIsNoMeasurementOfThisGpu) {
  start(Tuning::kAnew).times_of(gemm(128), rivals());
  ship();
  gpu.script.versions[1].second = "13.0";  // The driver.
  EXPECT_EQ(tune({{gemm(128), rivals()}, {gemm(100), rivals()}}), 0);
  EXPECT_EQ(winner(gemm(128), rivals()), "cublaslt:1");
  EXPECT_EQ(winner(gemm(100), rivals()), "ours");
  EXPECT_THAT(start(Tuning::kOff).times_of(gemm(128), rivals()), IsEmpty());

  start().cache().store(gemm(90), {{"cublaslt", 10}, {"ours", 20}, {"ours:1", 20}});
  EXPECT_EQ(winner(gemm(100), rivals()), "cublaslt");
  start(Tuning::kOn).times_of(gemm(128), rivals());
  EXPECT_THAT(lines, ElementsAre(HasSubstr("128x8x8")));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Budget, AShippedTableHoldsNothingOfALibrarysOtherVersion) {
  const std::vector own{gpu.kernel_taking(9, "ours"), gpu.kernel_taking(5, "other")};
  tune({{gemm(128), rivals()}, {gemm(128, 9), own}});
  ship();
  gpu.script.versions[0].second = "13.1.0";
  EXPECT_EQ(winner(gemm(128), rivals()), "cublaslt");
  EXPECT_EQ(winner(gemm(128, 9), own), "other");
  tune({{gemm(128), rivals()}, {gemm(128, 9), own}});
  EXPECT_THAT(lines, ElementsAre(HasSubstr("1 shape"), HasSubstr("128x8x8")));
}

TEST_F(Budget, ATableOfAnotherGpuOrADamagedOneIsNotUsed) {
  tune({{gemm(128), rivals()}});
  ship();
  const EmbeddedFile table = tables.front();
  tables = {{"tuning-other-4-multiprocessors.json", table.text}, {table.name, "{"}};
  EXPECT_EQ(winner(gemm(128), rivals()), "cublaslt");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("ignoring the shipped table")));
}

TEST_F(Budget, ProgramsWithDifferentLibrariesEachTuneOnce) {
  for (const bool is_first_time : {true, false}) {
    for (const char* version : {"12.8.4", "12.9.1", "13.1.0"}) {
      gpu.script.versions[0].second = version;
      EXPECT_EQ(tune({{gemm(16), rivals()}}) > 0, is_first_time) << version;
    }
  }
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Budget, AKernelThatCrashesTheGpuDoesSoOnce) {
  std::vector<Kernel> kernels = rivals();
  kernels[2].launch = [&](const Op&, const LaunchContext&) { gpu.script.has_crashed = true; };
  EXPECT_THAT(error_of([&] { tune({{gemm(100), kernels}}); }), HasSubstr("variant \"ours\" crashed"));
  gpu.script.has_crashed = false;
  tune({{gemm(110), kernels}});
  EXPECT_EQ(winner(gemm(100), kernels), "ours:1");
  EXPECT_EQ(tune({{gemm(120), kernels}}), 0);
}

TEST_F(Budget, TooLittleMemoryToTuneIsOnlyAWarning) {
  gpu.script.is_full = true;
  tune({{gemm(100), rivals()}});
  EXPECT_THAT(warnings, ElementsAre("linear 100x8x8 is not tuned: out of GPU memory."));
  gpu.script.is_full = false;
  EXPECT_GT(tune({{gemm(100), rivals()}}), 0);
}

TEST_F(Budget, IsForRealGpusWithNoProfiler) {
  EXPECT_TRUE(start().has_budget());
  for (const auto& device : {open_cpu(1), open_cuda(0)})
    EXPECT_FALSE(Tuner(*device, {.mode = Tuning::kAuto}, {}, {}).has_budget()) << device->info().name;
  for (const char* variable :
       {"NVTX_INJECTION64_PATH", "NSYS_PROFILING_SESSION_ID", "NV_COMPUTE_PROFILER_PERFWORKS_DIR"}) {
    setenv(variable, "", 1);
    EXPECT_FALSE(start().has_budget()) << variable;
    EXPECT_THAT(start(Tuning::kOn).times_of(gemm(16), rivals()), IsEmpty()) << variable;
    unsetenv(variable);
  }
}

TEST(ColdWeights, FillTwiceALargeCacheHoweverManyCopiesThatTakes) {
  constexpr int64_t kRtx4090CacheBytes = 72 << 20;
  const ScriptedGpu gpu(kRtx4090CacheBytes);
  const auto copies_of = [&](const std::string& shape) {
    std::set<void*> weights;
    Kernel kernel = gpu.kernel_taking(0, "ours");
    kernel.launch = [&](const Op& bound, const LaunchContext&) {
      weights.insert(std::get<Linear>(bound).weight.data);
      gpu.script.now_us += 100;
    };
    time_kernels(shaped(Linear{}, shape), {&kernel, 1}, gpu, Cold::kWeights);
    return std::ssize(weights);
  };
  EXPECT_GT(copies_of("1x768x768") * 768 * 768 * 2, 2 * kRtx4090CacheBytes);
  EXPECT_EQ(copies_of("1x768x2"), 1);
}

}  // namespace
}  // namespace floorline::test
