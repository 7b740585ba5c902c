// A warp-specialised product, in which one thread has TMA fill a ring of stages for a warpgroup, done right or with one
// slip. The emulator must pass the first and catch each of the others.

#include <gmock/gmock.h>

#include <string>

#include "kernels/cuda/tma.cuh"
#include "tests/emulator/machine.h"
#include "tests/emulator/sanitizers.h"
#include "tests/emulator/stream_fixture.h"

namespace floorline::test {
namespace {

using namespace floorline::cuda;
using testing::ContainsRegex;
using testing::HasSubstr;

constexpr int kSide = 64, kStages = 2, kSteps = 7, kDepth = kSteps * kSide;

enum class Slip {
  kNone,
  kNotInitialized,
  kNoFence,
  kNoSyncAfterInitializing,
  kNoWaitUntilFilled,
  kNoWaitUntilEmptied,
  kEmptiedBeforeTheProductsEnd,
  kWaitOneLapAhead,
  kWaitThatStaysInTheFirstLap,
  kOneTileExpected,
  kTooFewBytesExpected,
  kTooManyBytesExpected,
  kOneWarpNeverArrives,
  kOneCopyTooMany,
  kMisalignedDestination,
  kMisalignedCorner,
  kMapLargerThanTheMatrix,
  kMapNotEncoded,
  kGreedyClaim,
  kProducerDoesNotWaitForTheEarlierKernel,
  kCopyBeforeTheEarlierKernelEnds,
};

struct Ring {
  struct Stage {
    __half x[kSide][kSide], weight[kSide][kSide];
  };

  Stage stages[kStages];
  Barrier filled[kStages], emptied[kStages];
};

struct Maps {
  CUtensorMap x, weight;
};

__device__ void produce(const Maps& maps, Ring& ring, Slip slip) {
  int bytes = sizeof(Ring::Stage);
  if (slip == Slip::kOneTileExpected) bytes /= 2;
  if (slip == Slip::kTooFewBytesExpected) bytes -= 16;
  if (slip == Slip::kTooManyBytesExpected) bytes += 16;

  for (int step = 0; step < kSteps + (slip == Slip::kOneCopyTooMany); ++step) {
    const int stage = step % kStages, column = step * kSide + (slip == Slip::kMisalignedCorner ? 4 : 0);
    if (slip != Slip::kProducerDoesNotWaitForTheEarlierKernel &&
        step == (slip == Slip::kCopyBeforeTheEarlierKernelEnds ? 1 : 0))
      wait_for_earlier_kernel(Overlap::kOn);
    if (slip != Slip::kNoWaitUntilEmptied) wait_for_phase(ring.emptied[stage], step / kStages - 1);
    arrive_and_expect(ring.filled[stage], bytes);
    copy_tile(&ring.stages[stage].x[0][slip == Slip::kMisalignedDestination ? 8 : 0], maps.x, 0, column,
              ring.filled[stage]);
    copy_tile(ring.stages[stage].weight, maps.weight, 0, column, ring.filled[stage]);
  }
}

// It follows the earlier kernel by way of the producer.
__device__ void consume(Ring& ring, float* y, Slip slip) {
  const bool signals = threadIdx.x % kWarpSize == 0 && (slip != Slip::kOneWarpNeverArrives || threadIdx.x > 0);
  float sums[kSide / 2];
  for (int step = 0; step < kSteps; ++step) {
    const int stage = step % kStages;
    const int lap = slip == Slip::kWaitThatStaysInTheFirstLap ? 0 : step / kStages + (slip == Slip::kWaitOneLapAhead);
    if (slip != Slip::kNoWaitUntilFilled) wait_for_phase(ring.filled[stage], lap);
    fence_accumulators(sums);
    for (int depth = 0; depth < kSide; depth += kWgmmaDepth)
      wgmma_64xNx16<__half>(sums, describe_factor(shared_address(&ring.stages[stage].x[0][depth])),
                            describe_factor(shared_address(&ring.stages[stage].weight[0][depth])), step + depth > 0);
    commit_products();
    if (signals && slip == Slip::kEmptiedBeforeTheProductsEnd) arrive(ring.emptied[stage]);
    wait_for_products<0>(sums);
    if (signals && slip != Slip::kEmptiedBeforeTheProductsEnd) arrive(ring.emptied[stage]);
  }
  for (int i = 0; i < kSide / 2; ++i)
    y[accumulator_row(threadIdx.x, i) * kSide + accumulator_column(threadIdx.x, i)] = sums[i];
}

// Of the second warpgroup one thread produces, and the third stays idle.
__global__ void multiply_by_ring(const __grid_constant__ Maps maps, float* y, Slip slip) {
  Ring& ring = shared_aligned_for_swizzle<Ring>();
  if (threadIdx.x < kStages) {
    initialize(ring.filled[threadIdx.x], 1);
    if (slip != Slip::kNotInitialized) initialize(ring.emptied[threadIdx.x], kWarpgroupSize / kWarpSize);
    if (slip != Slip::kNoFence) fence_barriers();
  }
  if (slip != Slip::kNoSyncAfterInitializing) __syncthreads();

  if (threadIdx.x < kWarpgroupSize) {
    slip == Slip::kGreedyClaim ? claim_registers<256>() : claim_registers<232>();
    consume(ring, y, slip);
  } else {
    release_registers<136>();
    if (threadIdx.x == kWarpgroupSize) produce(maps, ring, slip);
  }
}

class PlantedTmaBug : public CudaStreamTest {
 protected:
  PlantedTmaBug() { emulator::machine().fit_gpu("h100"); }
  ~PlantedTmaBug() override { emulator::machine() = original_; }

  // "right", "NaN", "wrong", or what the emulator reports.
  std::string outcome(Slip slip) {
    std::vector<float> x(kSide * kDepth), identities(x.size()), expected(kSide * kSide);
    for (size_t i = 0; i < x.size(); ++i) {
      x[i] = i % 1021;
      identities[i] = i / kDepth == i % kSide;
      expected[i / kDepth * kSide + i % kSide] += x[i];
    }
    Operand x_on_device = in_fp16(x);
    play_earlier_kernel(x_on_device.data, x.front());
    if (slip == Slip::kMapLargerThanTheMatrix) x_on_device.stride += kRowMultiple;
    Maps maps{map_tiles(x_on_device, kSide), map_tiles(in_fp16(identities), kSide)};
    if (slip == Slip::kMapNotEncoded) maps.weight = {};

    auto* y = allocate<float>(expected.size());
    const LaunchShape shape{
        .grid = 1, .block = 3 * kWarpgroupSize, .shared_bytes = sizeof(Ring) + kSwizzleBytes, .starts_early = true};
    try {
      launch(multiply_by_ring, shape, context(), maps, y, slip);
      const std::vector<float> found = download(y, expected.size());
      if (std::isnan(found.front())) return "NaN";
      return found == expected ? "right" : "wrong";
    } catch (const Error& error) {
      return error.what();
    }
  }

  void expect_caught(Slip slip, const char* symptom) {
    EXPECT_THAT(outcome(slip), ContainsRegex(symptom));
    EXPECT_EQ(outcome(Slip::kNone), "right");
  }

  Operand in_fp16(const std::vector<float>& values) {
    Operand operand = matrix(DType::kF16, kSide, kDepth);
    operand.data = upload(std::vector<__half>(values.begin(), values.end()));
    return operand;
  }

 private:
  // It writes one value, as it ends.
  static void play_earlier_kernel(void* place, __half value) {
    emulator::machine().earlier_grid = [=](bool is_running) {
      emulator::without_race_detection([&] { *static_cast<__half*>(place) = is_running ? __half(NAN) : value; });
    };
  }

  emulator::Machine original_ = emulator::machine();
};

TEST_F(PlantedTmaBug, ABarrierThatIsNotReady) {
  expect_caught(Slip::kNotInitialized, "mbarrier that is not initialised");
  expect_caught(Slip::kNoFence, "initialisation no fence has published");
  expect_caught(Slip::kNoSyncAfterInitializing, "no __syncthreads since|not initialised");
}

TEST_F(PlantedTmaBug, NoWaitUntilAStageIsFilled) {
  expect_caught(Slip::kNoWaitUntilFilled, "has wgmma read (a tile before a wait|shared memory that no)");
}

TEST_F(PlantedTmaBug, AStageThatIsRefilledTooEarly) {
  expect_caught(Slip::kNoWaitUntilEmptied, "before any thread has waited for the one before");
  expect_caught(Slip::kEmptiedBeforeTheProductsEnd, "overwrite a factor that a wgmma in flight still reads");
}

TEST_F(PlantedTmaBug, AWaitThatTheParityCannotTellFromAnother) {
  expect_caught(Slip::kWaitOneLapAhead, "waits for phase 1 of an mbarrier that may be in phase 0");
  expect_caught(Slip::kWaitThatStaysInTheFirstLap, "waits for phase 0 of an mbarrier that may be in phase 2");
}

TEST_F(PlantedTmaBug, AWrongCountOfBytes) {
  for (const Slip slip : {Slip::kOneTileExpected, Slip::kTooFewBytesExpected})
    expect_caught(slip, "more bytes than its mbarrier's phase expected");
  expect_caught(Slip::kTooManyBytesExpected, "deadlock: .*lacks 0 arrivals and 16 bytes");
}

TEST_F(PlantedTmaBug, AMissingArrival) {
  expect_caught(Slip::kOneWarpNeverArrives,
                "deadlock: 129 of 384 threads .*tma_bugs_test.cu:[0-9]+ for phase 1, .*"
                "thread .128, 0, 0. waits at .*tma_bugs_test.cu:[0-9]+ for phase 0, which lacks 1 arrivals");
}

TEST_F(PlantedTmaBug, ACopyThatOutlivesItsBlock) { expect_caught(Slip::kOneCopyTooMany, "TMA copy in flight"); }

TEST_F(PlantedTmaBug, ACopyThatTmaCannotMake) {
  expect_caught(Slip::kMisalignedDestination, "not a multiple of 128 bytes");
  expect_caught(Slip::kMisalignedCorner, "does not start on a multiple of 16 bytes");
  expect_caught(Slip::kMapLargerThanTheMatrix, "outside its matrix's allocation");
  expect_caught(Slip::kMapNotEncoded, "the driver did not encode");
}

TEST_F(PlantedTmaBug, AClaimOfRegistersThatNobodyReleases) {
  expect_caught(Slip::kGreedyClaim, "claimed more registers than others released");
}

TEST_F(PlantedTmaBug, AProducerThatRunsAheadOfTheEarlierKernel) {
  expect_caught(Slip::kProducerDoesNotWaitForTheEarlierKernel, "without having waited");
  expect_caught(Slip::kCopyBeforeTheEarlierKernelEnds, "NaN");
}

TEST_F(PlantedTmaBug, ATensorMapThatTheDriverRefuses) {
  const Operand right = in_fp16(std::vector<float>(kSide * kDepth));
  Operand misaligned = right, odd_stride = right, short_stride = right, empty = right;
  misaligned.data = right.row<__half>(0) + 4;
  odd_stride.stride += 4;
  short_stride.stride -= 8;
  empty.rows = 0;
  for (const Operand& wrong : {misaligned, odd_stride, short_stride, empty}) EXPECT_THROW(map_tiles(wrong, 8), Error);
  for (const int tile_rows : {0, 257}) EXPECT_THROW(map_tiles(right, tile_rows), Error);
  EXPECT_NO_THROW(map_tiles(right, 256));
}

TEST_F(PlantedTmaBug, AGpuThatLacksTheInstructions) {
  emulator::machine().has_wgmma = false;
  EXPECT_THAT(outcome(Slip::kNone), HasSubstr("this GPU lacks"));
}

}  // namespace
}  // namespace floorline::test
