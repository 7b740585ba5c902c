// What floorline relies on from the CUDA runtime. A run on a GPU checks the emulator's stand-ins too.

#include <gmock/gmock.h>

#include <algorithm>
#include <chrono>
#include <future>

#include "kernels/cuda/ceiling_kernels.h"
#include "kernels/cuda/library.h"
#include "kernels/cuda/status.h"
#include "tests/emulator/stream_fixture.h"
#include "tests/emulator/wrapper_kernels.h"
#include "tests/support/errors.h"

namespace floorline::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

using CudaDevice = CudaStreamTest;

TEST_F(CudaDevice, DescribesItself) {
  const DeviceInfo& gpu = device->info();
  EXPECT_EQ(gpu.kind, DeviceKind::kCuda);
  EXPECT_EQ(gpu.emulated, cuda::is_emulated());
  EXPECT_EQ(gpu.name.find("emulator") != std::string::npos, gpu.emulated);
  EXPECT_GE(gpu.compute_capability, 75);
  EXPECT_GT(gpu.multiprocessors, 0);
  EXPECT_GT(gpu.cache_bytes, 0);
  EXPECT_GT(gpu.memory_bytes, gpu.cache_bytes);
  for (const char* name : {"cuda_driver", "cuda_runtime", "cublaslt"})
    EXPECT_THAT(device->versions(),
                testing::Contains(testing::Pair(name, testing::MatchesRegex("1[0-9](\\.[0-9]+)+"))));
}

TEST_F(CudaDevice, RefusesAnIndexThatNoGpuHas) {
  EXPECT_THAT(error_of([] { open_cuda(999); }), StartsWith("there is no GPU 999. "));
  EXPECT_THAT(error_of([] { open_cuda(-1); }), StartsWith("there is no GPU -1. "));
}

TEST_F(CudaDevice, AlignsItsMemory) {
  for (const size_t bytes : {0, 1, 100, 257, 1 << 20}) {
    EXPECT_EQ(reinterpret_cast<uintptr_t>(allocate<char>(bytes)) % kBufferAlignment, 0) << bytes;
    EXPECT_EQ(reinterpret_cast<uintptr_t>(allocate_pinned<char>(bytes)) % kBufferAlignment, 0) << bytes;
  }
}

TEST_F(CudaDevice, SaysHowMuchMemoryItLacksAndCarriesOn) {
  EXPECT_THAT(error_of([&] { device->allocate(size_t{1} << 42); }),
              AllOf(HasSubstr("out of GPU memory"), HasSubstr("4194304.0 MiB")));
  EXPECT_THAT(download(upload(counting<int>(3)), 3), ElementsAre(0, 1, 2));
}

// A graph or a launch may lack memory too, and a sweep goes on past such a point.
TEST_F(CudaDevice, AnyLackOfMemoryIsOfTheKindTooLarge) {
  using testing::Property;
  EXPECT_THAT([] { cuda::check(cudaErrorMemoryAllocation, "instantiating a graph"); },
              testing::Throws<Error>(Property(&Error::kind, ErrorKind::kTooLarge)));
  EXPECT_THAT([] { cuda::check(cudaErrorInvalidValue, "instantiating a graph"); },
              testing::Throws<Error>(Property(&Error::kind, ErrorKind::kFailure)));
}

TEST_F(CudaDevice, MeasuresItsCeilingsInEveryPrecision) {
  for (const Precision precision : {Precision::kFp32, Precision::kTf32, Precision::kFp16, Precision::kBf16}) {
    const Ceilings ceilings = device->measure_ceilings(precision);
    const bool emulated = device->info().emulated;
    EXPECT_THAT(ceilings.flops_per_second, AllOf(testing::Gt(emulated ? 0 : 1e11), testing::Lt(1e17)));
    EXPECT_THAT(ceilings.bytes_per_second, AllOf(testing::Gt(emulated ? 0 : 1e10), testing::Lt(1e14)));
  }
}

// Bytes that it skipped would raise the ceiling.
TEST_F(CudaDevice, TheBandwidthKernelReadsEveryWord) {
  constexpr int kChunks = 2;
  constexpr int kBytes = kChunks * cuda::kScanChunkBytes;
  auto* memory = allocate<std::byte>(kBytes);
  const auto finds = [&](std::optional<int> set_byte) {
    int32_t* found = upload<int32_t>({0});
    stream->fill(memory, std::byte{0}, kBytes);
    if (set_byte) stream->fill(memory + *set_byte, std::byte{4}, 1);
    cuda::scan_for_set_bits(memory, kChunks, found, context());
    return download(found, 1).front() == 1;
  };
  EXPECT_FALSE(finds(std::nullopt));
  EXPECT_TRUE(finds(kBytes - 1));
  for (int byte = 0; byte < kBytes; byte += 997) EXPECT_TRUE(finds(byte)) << "byte " << byte;
}

TEST_F(CudaDevice, NoiseHasTheMomentsOfAnEvenSpread) {
  for (const DType dtype : {DType::kF32, DType::kF16, DType::kBF16}) {
    Operand noise = matrix(dtype, 100, 112);
    const size_t bytes = size_of(dtype) * noise.rows * noise.stride;
    noise.data = allocate<std::byte>(bytes);
    cuda::fill_with_noise(noise, context());
    std::vector<std::byte> copy = download(noise.row<std::byte>(0), bytes);
    noise.data = copy.data();

    const std::vector<double> values = values_of(noise);
    double mean = 0;
    double mean_square = 0;
    for (const double value : values) {
      mean += value / values.size();
      mean_square += value * value / values.size();
    }
    EXPECT_NEAR(mean, 0, 0.03) << name_of(dtype);
    EXPECT_NEAR(mean_square, 1.0 / 3, 0.02) << name_of(dtype);
  }
}

using CudaStream = CudaStreamTest;

TEST_F(CudaStream, RunsCopiesFillsAndKernelsInOrder) {
  auto* host = allocate_pinned<uint32_t>(4);
  auto* words = allocate<uint32_t>(4);
  std::ranges::copy(counting<uint32_t>(4), host);
  stream->upload(words, host, 16);
  stream->fill(words, std::byte{0x11}, 4);
  reverse_words(words, 4, context());
  stream->download(host, words, 16);
  stream->synchronize();
  EXPECT_THAT(std::vector(host, host + 4), ElementsAre(3, 2, 1, 0x11111111));
}

TEST_F(CudaStream, ReportsARefusedLaunchOnceAndCarriesOn) {
  uint32_t* words = upload(counting<uint32_t>(2));
  EXPECT_THAT(error_of([&] { reverse_words(words, 1 << 20, context()); }), HasSubstr("4194304 bytes of shared memory"));
  reverse_words(words, 2, context());
  EXPECT_THAT(download(words, 2), ElementsAre(1, 0));
}

using CudaReplay = CudaStreamTest;

TEST_F(CudaReplay, RunsNothingUntilLaunchedAndThenEachTime) {
  uint32_t* words = upload(counting<uint32_t>(3));
  const auto replay = stream->capture([&] { reverse_words(words, 3, context()); });
  EXPECT_THAT(download(words, 3), ElementsAre(0, 1, 2));
  replay->launch();
  EXPECT_THAT(download(words, 3), ElementsAre(2, 1, 0));
  replay->launch();
  EXPECT_THAT(download(words, 3), ElementsAre(0, 1, 2));
}

TEST_F(CudaReplay, FreezesArgumentsButNotTheMemoryBehindThem) {
  auto* host = allocate_pinned<uint32_t>(3);
  auto* words = allocate<uint32_t>(3);
  int count = 3;
  const auto replay = stream->capture([&] {
    stream->upload(words, host, 12);
    reverse_words(words, count, context());
    stream->download(host, words, 12);
  });
  count = 2;
  for (const uint32_t first : {10, 20}) {
    for (int i = 0; i < 3; ++i) host[i] = first + i;
    replay->launch();
    stream->synchronize();
    EXPECT_THAT(std::vector(host, host + 3), ElementsAre(first + 2, first + 1, first));
  }
}

TEST_F(CudaReplay, ASynchroniseOrAnAllocationSpoilsTheCaptureButNotTheStream) {
  uint32_t* words = upload(counting<uint32_t>(2));
  const auto capture_error = [&](const std::function<void()>& last_step) {
    return error_of([&] {
      stream->capture([&] {
        reverse_words(words, 2, context());
        last_step();
      });
    });
  };
  EXPECT_THAT(capture_error([&] { stream->synchronize(); }), AllOf(HasSubstr("waiting"), HasSubstr("captur")));
  EXPECT_THAT(capture_error([&] { device->allocate(16); }), AllOf(HasSubstr("allocating"), HasSubstr("captur")));
  EXPECT_THAT(capture_error([&] { error_of([&] { stream->synchronize(); }); }), HasSubstr("ending a capture"));
  EXPECT_EQ(capture_error([] { fail("the caller's own"); }), "the caller's own");
  EXPECT_EQ(capture_error([] {}), "(no error)");
  EXPECT_THAT(download(words, 2), ElementsAre(0, 1));
}

TEST_F(CudaReplay, LeavesOtherThreadsFreeToAllocateAndSynchronise) {
  uint32_t* words = upload(counting<uint32_t>(2));
  const auto work_elsewhere = [&] {
    const Buffer memory = device->allocate(16);
    const auto other = device->make_stream();
    other->fill(memory.get(), std::byte{0}, 16);
    other->synchronize();
  };
  const auto replay = stream->capture([&] {
    reverse_words(words, 2, context());
    std::async(std::launch::async, work_elsewhere).get();
  });
  replay->launch();
  EXPECT_THAT(download(words, 2), ElementsAre(1, 0));
}

class CudaTimeline : public CudaStreamTest {
 protected:
  void SetUp() override {
    CudaStreamTest::SetUp();
    if (!device) return;
    timeline = stream->make_timeline(3);
    words_ = upload(counting<uint32_t>(kWords));
  }

  void queue_two_marked_kernels() {
    timeline->mark(0);
    for (const int moment : {1, 2}) {
      reverse_words(words_, kWords, context());
      timeline->mark(moment);
    }
  }

  void expect_parts_to_add_up() {
    stream->synchronize();
    const std::vector parts = {timeline->elapsed_us(0, 1), timeline->elapsed_us(1, 2)};
    EXPECT_THAT(parts, Each(testing::Gt(1)));
    EXPECT_NEAR(parts[0] + parts[1], timeline->elapsed_us(0, 2), 1);
  }

  std::unique_ptr<Timeline> timeline;

 private:
  static constexpr int kWords = 10'000;
  uint32_t* words_ = nullptr;
};

TEST_F(CudaTimeline, TimesTheWorkBetweenItsMarksInMicroseconds) {
  const auto start = std::chrono::steady_clock::now();
  queue_two_marked_kernels();
  expect_parts_to_add_up();
  const std::chrono::duration<double, std::micro> wall = std::chrono::steady_clock::now() - start;
  EXPECT_LT(timeline->elapsed_us(0, 2), wall.count());
}

TEST_F(CudaTimeline, TimesEachReplayOfMarksThatWereCaptured) {
  const auto replay = stream->capture([&] { queue_two_marked_kernels(); });
  for (int run = 0; run < 2; ++run) {
    replay->launch();
    expect_parts_to_add_up();
  }
}

TEST_F(CudaTimeline, RefusesAMomentThatWasNeverMarked) {
  timeline->mark(0);
  stream->synchronize();
  EXPECT_THAT(error_of([&] { timeline->elapsed_us(0, 1); }), HasSubstr("reading an event's time"));
}

}  // namespace
}  // namespace floorline::test
