// What the kernels command does on a GPU.

#include <gmock/gmock.h>

#include "bench/workbench/findings.h"
#include "kernels/workbench/shape_text.h"
#include "tests/tuning/scripted_gpu.h"

namespace floorline::test {
namespace {

class KernelsBench : public testing::Test {
 protected:
  // Two shapes of an op whose table has an experimental row first.
  std::vector<ShapeFindings> bench() {
    const KernelChoice choice;
    const Chooser chooser{.choice = choice,
                          .device = gpu.info(),
                          .table_for =
                              [](const Op& op) {
                                std::vector table(2, kernels_for(op, DeviceKind::kCuda).back());
                                table[0].name = "new";
                                table[0].is_experimental = true;
                                table[0].candidates = nullptr;
                                return table;
                              },
                          .find_fault = [](const Op&, const Kernel&) { return std::nullopt; }};
    std::vector<ShapeFindings> shapes;
    for (const char* shape : {"1x16", "2x16"}) {
      shapes.push_back({.op = parse_shape(Add{}, shape, Precision::kFp16, DeviceKind::kCuda), .ceilings = {{1, 1}}});
      list_kernels(shapes.back(), chooser, {}, {});
    }
    const auto on_done = [&](size_t i) { text += findings_text(shapes[i], Command::kKernelsBench, {}); };
    examine_kernels(shapes, Command::kKernelsBench, gpu, {}, {[](size_t) {}, on_done});
    return shapes;
  }

  ScriptedGpu gpu;
  std::string text;
};

TEST_F(KernelsBench, TakesEveryTimeBeforeCuptiStarts) {
  for (const ShapeFindings& shape : bench()) {
    EXPECT_EQ(shape.kernels.back().hot_us, gpu.script.own_kernel_us);
    EXPECT_EQ(shape.kernels.back().launch.value().registers, ScriptedGpu::kRegisters);
  }
  EXPECT_EQ(gpu.script.marks_since_recording, 0);
  EXPECT_THAT(text, testing::HasSubstr("registers"));
}

TEST_F(KernelsBench, LosesOnlyOneKernelsRegistersToABadRecord) {
  gpu.script.bad_records = 1;
  const std::vector<KernelFindings> kernels = bench().front().kernels;
  EXPECT_TRUE(kernels[0].hot_us);
  EXPECT_FALSE(kernels[0].launch);
  EXPECT_TRUE(kernels[1].launch);
}

TEST_F(KernelsBench, ChecksTimesAndMarksAnExperimentalVariantThatNoPlanWouldChoose) {
  const KernelFindings found = bench().front().kernels.front();
  EXPECT_TRUE(found.verdict && found.hot_us);
  EXPECT_FALSE(found.is_chosen);
  EXPECT_THAT(text, testing::ContainsRegex("new +experimental"));
}

// Its floors are 10 µs for arithmetic and 100 µs for memory.
ShapeFindings timed_at(double hot_us, double cold_us) {
  const Op op = parse_shape(Add{}, "1x16", Precision::kFp16, DeviceKind::kCuda);
  return {.op = op,
          .cost = {.flops = 10, .bytes = 100},
          .ceilings = {{1e6, 1e6}},
          .kernels = {{.kernel = kernels_for(op, DeviceKind::kCuda).back(), .hot_us = hot_us, .cold_us = cold_us}}};
}

TEST(KernelsTable, MarksATimeUnderTheFloorAndSaysWhetherACacheExplainsIt) {
  const auto expect_marks = [](const ShapeFindings& shape, const Json& hot, const Json& cold, const char* row_end) {
    EXPECT_EQ(findings_json(shape)[0].at("hot_under_floor"), hot);
    EXPECT_EQ(findings_json(shape)[0].at("cold_under_floor"), cold);
    EXPECT_THAT(findings_text(shape, Command::kKernelsBench, {}), testing::HasSubstr(row_end));
  };
  expect_marks(timed_at(110, 120), nullptr, nullptr, "1.20x\n");
  expect_marks(timed_at(20, 120), "memory", nullptr, "1.20x  hot: in cache, under the floor\n");
  expect_marks(timed_at(20, 90), "memory", "memory", "0.90x  UNDER THE FLOOR\n");
  expect_marks(timed_at(9, 120), "arithmetic", nullptr, "1.20x  UNDER THE FLOOR\n");
}

}  // namespace
}  // namespace floorline::test
