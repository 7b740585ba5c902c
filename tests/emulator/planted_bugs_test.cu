// Each kernel here is right, or has one bug planted in it. The emulator must pass the one and catch the other.

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "kernels/cuda/simt.cuh"
#include "tests/emulator/machine.h"
#include "tests/emulator/sanitizers.h"
#include "tests/emulator/stream_fixture.h"
#include "tests/support/errors.h"

namespace floorline::test {
namespace {

using namespace floorline::cuda;
using emulator::kAddressSanitizer;
using emulator::kThreadSanitizer;
using testing::ContainsRegex;
using testing::HasSubstr;

constexpr int kThreads = 2 * kWarpSize;
constexpr int kValues = 4 * kThreads;
constexpr unsigned kWholeWarp = 0xFFFFFFFF;

// When right, it copies kValues floats with one block, by some detour.
using Copier = void (*)(const float* from, float* to, bool planted);

class PlantedBug : public CudaStreamTest {
 protected:
  // "right", "NaN", "wrong", or what the emulator reports.
  std::string outcome(Copier kernel, bool planted, const LaunchShape& shape = {.grid = 1, .block = kThreads}) {
    const std::vector<float> expected = counting<float>(kValues);
    auto* to = allocate<float>(kValues);
    try {
      launch(kernel, shape, context(), upload(expected), to, planted);
      const std::vector<float> found = download(to, kValues);
      if (std::ranges::any_of(found, [](float value) { return std::isnan(value); })) return "NaN";
      return found == expected ? "right" : "wrong";
    } catch (const Error& error) {
      return error.what();
    }
  }

  // Where a sanitizer gets there first, its report takes the place of the symptom.
  void expect_caught(Copier kernel, const std::string& symptom, const char* sanitizer_report = nullptr) {
    EXPECT_EQ(outcome(kernel, false), "right");
    if (sanitizer_report) {
      expect_death([&] { outcome(kernel, true); }, sanitizer_report);
    } else {
      EXPECT_THAT(outcome(kernel, true), ContainsRegex(symptom));
    }
    EXPECT_EQ(outcome(kernel, false), "right") << "after the bug";
  }

  // ThreadSanitizer lets the program go on, and changes its exit status.
  static void expect_death(const std::function<void()>& action, const char* report) {
    EXPECT_DEATH((action(), std::exit(0)), report);
  }

  static constexpr const char* kRace = kThreadSanitizer ? "ThreadSanitizer: data race" : nullptr;
  static constexpr const char* kOverrun = kAddressSanitizer ? "AddressSanitizer: use-after-poison" : nullptr;
};

__device__ int own_pack() { return 4 * static_cast<int>(threadIdx.x); }
__device__ int pack_of_thread_xor(int mask) { return 4 * static_cast<int>(threadIdx.x ^ mask); }
__device__ void copy_pack(const float* from, float* to) { store_16_bytes(to, load_16_bytes(from)); }

// Barriers

template <int kPartner>
__global__ void read_after_write(const float* from, float* to, bool planted) {
  FL_SHARED(float[kValues], tile);
  copy_pack(from + own_pack(), tile + own_pack());
  if (!planted) kPartner < kWarpSize ? __syncwarp() : __syncthreads();
  copy_pack(tile + pack_of_thread_xor(kPartner), to + pack_of_thread_xor(kPartner));
}

TEST_F(PlantedBug, NoBarrierBetweenAWriteAndItsRead) { expect_caught(read_after_write<kWarpSize>, "NaN", kRace); }
TEST_F(PlantedBug, NoWarpBarrierBetweenAWriteAndItsRead) { expect_caught(read_after_write<1>, "NaN", kRace); }

__global__ void write_after_read(const float* from, float* to, bool planted) {
  FL_SHARED(float[kThreads], tile);
  const unsigned partner = threadIdx.x ^ kWarpSize;
  for (int first = 0; first < kValues; first += kThreads) {
    tile[threadIdx.x] = from[first + threadIdx.x];
    __syncthreads();
    to[first + partner] = tile[partner];
    if (!planted) __syncthreads();
  }
}

TEST_F(PlantedBug, NoBarrierBeforeATileIsReused) { expect_caught(write_after_read, "wrong", kRace); }

__global__ void shuffle_for_a_barrier(const float* from, float* to, bool planted) {
  FL_SHARED(float[kValues], tile);
  copy_pack(from + own_pack(), tile + own_pack());
  __shfl_sync(kWholeWarp, 0, 0);
  if (!planted) __syncwarp();
  copy_pack(tile + pack_of_thread_xor(1), to + pack_of_thread_xor(1));
}

// The lanes do meet, so the result is right, but a shuffle orders no memory.
TEST_F(PlantedBug, AShuffleInPlaceOfABarrierTakesThreadSanitizer) {
  expect_caught(shuffle_for_a_barrier, "right", kRace);
}

__global__ void skip_a_barrier(const float* from, float* to, bool planted) {
  copy_pack(from + own_pack(), to + own_pack());
  if (!planted || threadIdx.x != 40) __syncthreads();
}

TEST_F(PlantedBug, AThreadSkipsABarrier) {
  expect_caught(skip_a_barrier, "deadlock: 63 of 64 threads .*planted_bugs_test.cu:[0-9]+");
}

__global__ void split_a_barrier(const float* from, float* to, bool planted) {
  if (planted && threadIdx.x < kWarpSize) {
    __syncthreads();
    return;
  }
  __syncthreads();
  copy_pack(from + own_pack(), to + own_pack());
}

TEST_F(PlantedBug, ThreadsWaitAtDifferentBarriers) {
  expect_caught(split_a_barrier, "waits at the barrier at .*, and others at ");
}

__global__ void skip_a_shuffle(const float* from, float* to, bool planted) {
  if (!planted || threadIdx.x % 2 == 0) __shfl_xor_sync(kWholeWarp, 0, 1);
  copy_pack(from + own_pack(), to + own_pack());
}

TEST_F(PlantedBug, LanesSkipAShuffle) { expect_caught(skip_a_shuffle, "deadlock: 32 of 64 threads"); }

__global__ void read_another_block(const float* from, float* to, bool planted) {
  const int own = blockIdx.x * kValues / 2 + own_pack();
  copy_pack(from + own, to + own);
  if (planted && blockIdx.x == 1) to[own] = to[own_pack()] + kValues / 2.0F;
}

TEST_F(PlantedBug, ABlockReadsAnothersOutputWhichOneOrderShows) {
  const LaunchShape two_blocks{.grid = 2, .block = kThreads / 2};
  EXPECT_EQ(outcome(read_another_block, false, two_blocks), "right");
  EXPECT_EQ(outcome(read_another_block, true, two_blocks),
            emulator::machine().order == emulator::Order::kForward ? "right" : "NaN");
}

// Memory

template <int kShift>
__global__ void write_shifted(const float* from, float* to, bool planted) {
  copy_pack(from + own_pack(), to + own_pack() + (planted ? kShift : 0));
}

TEST_F(PlantedBug, AWriteOutsideGlobalMemory) {
  expect_caught(write_shifted<4>, "wrote past the end of 1024 bytes of global memory", kOverrun);
  expect_caught(write_shifted<-4>, "wrote before the start of 1024 bytes of global memory", kOverrun);
}

TEST_F(PlantedBug, AMisalignedVectorStore) { expect_caught(write_shifted<2>, "misaligned"); }

template <int kShift>
__global__ void read_shifted(const float* from, float* to, bool planted) {
  copy_pack(from + own_pack() + (planted ? kShift : 0), to + own_pack());
}

TEST_F(PlantedBug, AReadOutsideGlobalMemory) { expect_caught(read_shifted<4>, "NaN", kOverrun); }
TEST_F(PlantedBug, AMisalignedVectorLoad) { expect_caught(read_shifted<1>, "misaligned"); }

__global__ void overrun_shared(const float* from, float* to, bool planted) {
  FL_SHARED(float[kValues], tile);
  float* own = tile + own_pack() + (planted ? 4 : 0);
  copy_pack(from + own_pack(), own);
  copy_pack(own, to + own_pack());
}

TEST_F(PlantedBug, AWriteOutsideSharedMemory) {
  expect_caught(overrun_shared, "wrote past the end of 1024 bytes of shared memory", kOverrun);
}

// The second block would find the first one's zeros, were its memory not poisoned afresh.
__global__ void sum_into_shared(const float* from, float* to, bool planted) {
  FL_SHARED(float[kValues / 2], zeros);
  for (int i = threadIdx.x; i < kValues / 2; i += kThreads) {
    const bool runs_first = blockIdx.x == (emulator::machine().order == emulator::Order::kForward ? 0 : 1);
    if (!planted || runs_first) zeros[i] = 0;
    const int own = blockIdx.x * kValues / 2 + i;
    to[own] = zeros[i] + from[own];
  }
}

TEST_F(PlantedBug, SharedMemoryThatThisBlockNeverWrote) {
  EXPECT_EQ(outcome(sum_into_shared, false, {.grid = 2, .block = kThreads}), "right");
  EXPECT_EQ(outcome(sum_into_shared, true, {.grid = 2, .block = kThreads}), "NaN");
}

// cp.async

enum class Slip { kNoWait, kShortWait, kNoCommit, kNoBarrier, kSourceOverrun };

template <Slip kSlip>
__global__ void copy_in_two_groups(const float* from, float* to, bool planted) {
  const auto slips = [&](Slip slip) { return planted && slip == kSlip; };
  FL_SHARED(float[2][kValues], stages);
  for (float* stage : stages) {
    copy_async_16(stage + own_pack(), from + own_pack() + (slips(Slip::kSourceOverrun) ? 4 : 0), true);
    if (!slips(Slip::kNoCommit)) commit_copies();
  }
  if (slips(Slip::kShortWait)) {
    wait_for_copies<1>();
  } else if (!slips(Slip::kNoWait)) {
    wait_for_copies<0>();
  }
  if (!slips(Slip::kNoBarrier)) __syncthreads();
  copy_pack(stages[1] + pack_of_thread_xor(kWarpSize), to + pack_of_thread_xor(kWarpSize));
}

TEST_F(PlantedBug, NoWaitForACopy) { expect_caught(copy_in_two_groups<Slip::kNoWait>, "NaN"); }
TEST_F(PlantedBug, AWaitThatIsOneGroupShort) { expect_caught(copy_in_two_groups<Slip::kShortWait>, "NaN"); }
TEST_F(PlantedBug, ACopyThatIsNeverCommitted) { expect_caught(copy_in_two_groups<Slip::kNoCommit>, "NaN"); }
TEST_F(PlantedBug, NoBarrierAfterAWait) { expect_caught(copy_in_two_groups<Slip::kNoBarrier>, "NaN", kRace); }

TEST_F(PlantedBug, ACopyFromOutsideGlobalMemory) {
  expect_caught(copy_in_two_groups<Slip::kSourceOverrun>, "thread \\(63, 0, 0\\) gives cp.async a source outside");
}

// Launches

__global__ void copy_through_dynamic_shared(const float* from, float* to, bool /*planted*/) {
  float* own = dynamic_shared<float>() + own_pack();
  copy_async_16(own, from + own_pack(), true);
  commit_copies();
  wait_for_copies<0>();
  copy_pack(own, to + own_pack());
}

TEST_F(PlantedBug, ALaunchShapeThatNoGpuTakes) {
  const auto launched = [&](dim3 grid, dim3 block, size_t shared_bytes = sizeof(float[kValues])) {
    return outcome(copy_through_dynamic_shared, false, {grid, block, shared_bytes});
  };
  EXPECT_EQ(launched(1, kThreads), "right");
  EXPECT_THAT(launched(0, kThreads), HasSubstr("found 0x1x1"));
  EXPECT_THAT(launched({1, 65536}, kThreads), HasSubstr("found 1x65536x1"));
  EXPECT_THAT(launched(1, 2048), HasSubstr("found 2048x1x1"));
  EXPECT_THAT(launched(1, {1, 1, 65}), HasSubstr("found 1x1x65"));
  EXPECT_THAT(launched(1, {64, 32}), HasSubstr("at most 1024 threads, found 2048"));
  EXPECT_THAT(launched(1, kThreads, sizeof(float[kValues - 4])), HasSubstr("outside its shared memory"));
  EXPECT_EQ(launched(1, kThreads, 99 << 10), "right");
  EXPECT_THAT(launched(1, kThreads, (99 << 10) + 1), HasSubstr("at most 101376 bytes"));
}

__global__ void declare_shared(const float* from, float* to, bool planted) {
  FL_SHARED(float[12 << 10], all_48_kib);
  copy_pack(from + own_pack(), all_48_kib + own_pack());
  copy_pack(all_48_kib + own_pack(), to + own_pack());
  if (!planted) return;
  FL_SHARED(float[kThreads], more);
  more[threadIdx.x] = 0;
}

TEST_F(PlantedBug, TooMuchStaticSharedMemory) { expect_caught(declare_shared, "too much shared memory: 49408 bytes"); }

// The host

TEST_F(PlantedBug, NoSynchroniseBeforeADownloadIsRead) {
  const float* on_device = upload<float>({7});
  auto* pinned = allocate_pinned<float>(1);
  stream->download(pinned, on_device, sizeof(float));
  const float pageable = 1;
  stream->upload(allocate<float>(1), &pageable, sizeof(float));  // On a GPU this need not wait either.
  EXPECT_THAT(*pinned, testing::IsNan());
  stream->synchronize();
  EXPECT_EQ(*pinned, 7);
}

TEST_F(PlantedBug, NoSynchroniseBeforeAnUploadsSourceIsReused) {
  auto* on_device = allocate<float>(1);
  auto* pinned = allocate_pinned<float>(1);
  for (const bool planted : {false, true}) {
    *pinned = 7;
    stream->upload(on_device, pinned, sizeof(float));
    if (!planted) stream->synchronize();
    *pinned = 8;
    EXPECT_EQ(download(on_device, 1).front(), planted ? 8 : 7);
  }
}

__global__ void start_early(const float* from, float* to, bool planted) {
  if (!planted) wait_for_earlier_kernel(Overlap::kOn);
  copy_pack(from + own_pack(), to + own_pack());
}

TEST_F(PlantedBug, NoWaitInADependentLaunch) {
  const LaunchShape shape{.grid = 1, .block = kThreads, .starts_early = true};
  EXPECT_EQ(outcome(start_early, false, shape), "right");
  EXPECT_THAT(outcome(start_early, true, shape), HasSubstr("without having waited"));
}

TEST_F(PlantedBug, NoSynchroniseBetweenTwoStreams) {
  const auto other = device->make_stream();
  auto* on_device = allocate<float>(1);
  other->fill(on_device, std::byte{0}, sizeof(float));
  EXPECT_THAT(download(on_device, 1).front(), testing::IsNan());
  other->synchronize();
  EXPECT_EQ(download(on_device, 1).front(), 0);
}

TEST_F(PlantedBug, NoSynchroniseBeforeATimeIsRead) {
  const auto timeline = stream->make_timeline(2);
  timeline->mark(0);
  timeline->mark(1);
  EXPECT_THAT(error_of([&] { timeline->elapsed_us(0, 1); }), HasSubstr("still queued"));
  stream->synchronize();
  EXPECT_GE(timeline->elapsed_us(0, 1), 0);
}

TEST_F(PlantedBug, ACopyLongerThanItsAllocation) {
  const float* on_device = upload<float>({1, 2});
  EXPECT_THAT(download(on_device, 2), testing::ElementsAre(1, 2));
  EXPECT_THAT(error_of([&] { download(on_device, 3); }), HasSubstr("not within one device allocation"));
}

TEST_F(PlantedBug, ALaunchOnTheDefaultStream) {
  auto* to = allocate<float>(kValues);
  EXPECT_THAT(error_of([&] { launch(read_shifted<0>, {1, kThreads}, {.device = device->info()}, to, to, false); }),
              HasSubstr("a stream of floorline's own"));
}

TEST_F(PlantedBug, HostCodeReadsDeviceMemory) {
  const volatile float* on_device = upload<float>({7});
  expect_death([&] { [[maybe_unused]] const float value = *on_device; }, "");
}

}  // namespace
}  // namespace floorline::test
