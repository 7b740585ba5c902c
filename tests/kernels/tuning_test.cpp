#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <fstream>
#include <set>
#include <thread>

#include "kernels/workbench/bucket.h"
#include "kernels/workbench/shape_text.h"
#include "kernels/workbench/timing.h"
#include "kernels/workbench/tuner.h"
#include "tests/support/devices.h"
#include "tests/support/files.h"

namespace floorline::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

Op linear_of(int rows, DeviceKind device = DeviceKind::kCpu, Precision precision = Precision::kFp32) {
  return parse_shape(Linear{}, std::to_string(rows) + "x16x24", precision, device);
}

class Timing : public DeviceTest {};
INSTANTIATE_TEST_SUITE_P(, Timing, kBothDevices, device_name);

TEST_P(Timing, GivesEachKernelThatRunsATime) {
  const Op op = linear_of(2, GetParam());
  std::vector kernels(2, kernels_for(op, GetParam()).front());
  kernels[0].prepare = [](const Op&, const DeviceInfo&) -> std::shared_ptr<const Prepared> { fail("no algorithm"); };
  EXPECT_THAT(time_kernels(op, kernels, *device, Cold::kWeights),
              ElementsAre(std::nullopt, testing::Optional(testing::Gt(0))));
}

// The kernel does nothing but note what it is given.
TEST(Rotation, TakesInTwiceTheCacheOfWhatIsToBeCold) {
  const auto device = open_cpu(1);
  const int64_t wanted_bytes = std::min<int64_t>(2 * device->info().cache_bytes, 512 << 20);
  const Op op = parse_shape(Linear{}, "16x2048x2048", Precision::kFp32, DeviceKind::kCpu);
  for (const Cold cold : {Cold::kNothing, Cold::kWeights, Cold::kEverything}) {
    std::set<void*> weights, xs;
    std::vector kernels{kernels_for(op, DeviceKind::kCpu).back()};
    kernels[0].launch = [&](const Op& bound, const LaunchContext&) {
      weights.insert(std::get<Linear>(bound).weight.data);
      xs.insert(std::get<Linear>(bound).x.data);
    };
    time_kernels(op, kernels, *device, cold);
    EXPECT_EQ(xs.size(), cold == Cold::kEverything ? weights.size() : 1);
    EXPECT_GE(std::ssize(weights) * (2048 + 32) * 2048 * 4, cold == Cold::kNothing ? 0 : wanted_bytes);
    EXPECT_TRUE(cold != Cold::kNothing || weights.size() == 1);
  }
}

class Cache : public testing::Test {
 protected:
  TuningCache open(int threads = 1) {
    return {
        folder.path() / "cache", *open_cpu(threads), {}, [this](const std::string& text) { warnings.push_back(text); }};
  }

  // Stores a time, changes the file's text, and opens it again.
  TuningCache reopen_with(std::string_view old_text, std::string_view new_text) {
    TuningCache first = open();
    first.store(linear_of(1), {{"packed", 2.5}});
    std::string text;
    std::getline(std::ifstream(first.file()), text, '\0');
    std::ofstream(first.file()) << text.replace(text.find(old_text), old_text.size(), new_text);
    warnings.clear();
    return open();
  }

  ScratchFolder folder;
  std::vector<std::string> warnings;
};

TEST_F(Cache, KeepsTimesByDeviceShapeAndPrecision) {
  open().store(linear_of(1), {{"packed", 2.5}, {"packed:1", INFINITY}});
  open().store(linear_of(1), {{"other", 4}});
  EXPECT_THAT(open().find(linear_of(1)),
              ElementsAre(Pair("other", 4), Pair("packed", 2.5), Pair("packed:1", INFINITY)));
  EXPECT_THAT(open().find(linear_of(2)), IsEmpty());
  EXPECT_THAT(open().find(linear_of(1, DeviceKind::kCpu, Precision::kFp16)), IsEmpty());
  EXPECT_THAT(open(2).find(linear_of(1)), IsEmpty());
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Cache, LosesNothingToOthersThatWriteAtOnce) {
  constexpr int kWriters = 4, kEach = 8;
  std::vector<std::jthread> writers;
  writers.reserve(kWriters);
  for (int writer = 0; writer < kWriters; ++writer)
    writers.emplace_back([writer, cache = open()]() mutable {
      for (int i = 1; i <= kEach; ++i) cache.store(linear_of(writer * kEach + i), {{"packed", 1}});
    });
  writers.clear();
  const TuningCache cache = open();
  for (int rows = 1; rows <= kWriters * kEach; ++rows) EXPECT_EQ(cache.find(linear_of(rows)).size(), 1) << rows;
}

TEST_F(Cache, ThatIsStaleOrDamagedIsSetAsideWithOneMessage) {
  const char* const cases[][3] = {{"\"schema\": 1", "\"schema\": 2", ".stale"},
                                  {"\"schema\": 1", "\"schema\": 1e308", ".stale"},
                                  {"}", "", ".damaged"},
                                  {"times_us", "other", ".damaged"},
                                  {"2.5", "\"soon\"", ".damaged"},
                                  {"2.5", "-1", ".damaged"}};
  for (const auto& [old_text, new_text, ending] : cases) {
    SCOPED_TRACE(new_text);
    const TuningCache cache = reopen_with(old_text, new_text);
    EXPECT_THAT(cache.find(linear_of(1)), IsEmpty());
    EXPECT_TRUE(std::filesystem::remove(cache.file().string() + ending));
    open();
    EXPECT_THAT(warnings, ElementsAre(HasSubstr(cache.file().string() + ending)));
  }
}

TEST_F(Cache, OfOtherVersionsIsLeftForThemAndNotUsed) {
  TuningCache cache = reopen_with("\"instruction_set\": \"", "\"instruction_set\": \"OLD");
  EXPECT_THAT(cache.find(linear_of(1)), IsEmpty());
  cache.store(linear_of(2), {{"packed", 4}});
  EXPECT_THAT(open().find(linear_of(1)), IsEmpty());
  EXPECT_THAT(open().find(linear_of(2)), ElementsAre(Pair("packed", 4)));
  EXPECT_THAT(warnings, IsEmpty());
}

// The name of a shape's bucket.
std::string bucket(const Op& kind, const std::string& shape, Precision precision = Precision::kFp16) {
  return bucket_of(parse_shape(kind, shape, precision, DeviceKind::kCuda)).name;
}

TEST(Buckets, EndAtEachPowerOfTwoOfWhatABatchDecides) {
  for (int rows = 1; rows <= 1025; ++rows)
    EXPECT_EQ(bucket(Linear{}, fmt::format("{}x24x40", rows)) != bucket(Linear{}, fmt::format("{}x24x40", rows + 1)),
              std::has_single_bit<unsigned>(rows))
        << rows;
  EXPECT_EQ(bucket(Attention{}, "3x100x12x64+masked"), bucket(Attention{}, "4x128x12x64"));
  EXPECT_EQ(bucket(CachedAttention{}, "1x159x12x64"), bucket(CachedAttention{}, "1x256x12x64"));
  EXPECT_EQ(bucket(Conv{}, "33x1x28x28x32x3"), bucket(Conv{}, "64x1x28x28x32x3"));
}

TEST(Buckets, KeepAllElseApart) {
  const std::vector names{bucket(Linear{}, "9x24x40"),
                          bucket(Linear{}, "9x25x40"),
                          bucket(Linear{}, "9x24x41"),
                          bucket(Linear{}, "9x24x40+gelu"),
                          bucket(Linear{}, "9x24x40+residual"),
                          bucket(Linear{}, "9x24x40", Precision::kBf16),
                          bucket(Linear{}, "9x24x40", Precision::kFp32),
                          bucket(Linear{}, "9x24x40", Precision::kTf32),
                          bucket(NormLinear{}, "9x24x40"),
                          bucket(Attention{}, "1x16x12x64"),
                          bucket(Attention{}, "1x16x16x48"),
                          bucket(Attention{}, "1x16x12x64+causal")};
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), names.size());
}

TEST(Buckets, AreReadFromEveryOpsKeyAndNothingElse) {
  for (const Op& kind : one_of_each_op())
    for (const std::string_view shape : shape_form(kind).usual)
      EXPECT_TRUE(bucket_of(kind, shape_key(parse_shape(kind, shape, Precision::kFp16, DeviceKind::kCuda)))) << shape;
  for (const char* key : {"", "linear(", "linear( ", "linear( 1x2", "linear( 1x2x3x4", "linear( 0x2x3",
                          "linear( -1x2x3", "linear( 99999999999x2x3", "linear( 1yx2x3"})
    EXPECT_FALSE(bucket_of(Linear{}, key)) << key;
}

class Tuners : public Cache {
 protected:
  // Whether it timed them, and how many times it then knew.
  std::pair<bool, size_t> tune(Tuning mode, size_t candidates) {
    bool has_timed = false;
    Tuner tuner(*device_, {mode, folder.path() / "cache", [&](const std::string&) { has_timed = true; }}, {},
                [this](const std::string& text) { warnings.push_back(text); });
    std::vector kernels = kernels_for(linear_of(1), DeviceKind::kCpu);
    kernels.resize(candidates);
    const size_t known = tuner.times_of(linear_of(1), kernels).size();
    return {has_timed, known};
  }

 private:
  std::shared_ptr<const Device> device_ = open_cpu(1);
};

TEST_F(Tuners, TimeOnlyWhatTheirModeAsks) {
  EXPECT_THAT(tune(Tuning::kCached, 1), Pair(false, 0));
  EXPECT_THAT(tune(Tuning::kOn, 1), Pair(true, 1));
  EXPECT_THAT(tune(Tuning::kOn, 1), Pair(false, 1));
  EXPECT_THAT(tune(Tuning::kCached, 2), Pair(false, 1));
  EXPECT_THAT(tune(Tuning::kOn, 2), Pair(true, 2));
  EXPECT_THAT(tune(Tuning::kAnew, 2), Pair(true, 2));
  EXPECT_THAT(tune(Tuning::kOff, 2), Pair(false, 0));
}

TEST_F(Tuners, GoOnWhereTheCacheCannotBeWritten) {
  folder.write("cache", "a file in the folder's place");
  EXPECT_THAT(tune(Tuning::kOn, 2), Pair(true, 2));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("the tuning is not cached")));
}

}  // namespace
}  // namespace floorline::test
