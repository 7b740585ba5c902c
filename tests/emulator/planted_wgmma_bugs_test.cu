// One product by wgmma, done right or with one slip. The emulator must pass the first and catch each of the others.

#include <gmock/gmock.h>

#include <algorithm>
#include <string>

#include "kernels/cuda/slab.cuh"
#include "kernels/cuda/wgmma.cuh"
#include "tests/emulator/machine.h"
#include "tests/emulator/stream_fixture.h"

namespace floorline::test {
namespace {

using namespace floorline::cuda;
using testing::HasSubstr;

constexpr int kSide = 64;

enum class Slip {
  kNone,
  kNoProxyFence,
  kProxyFenceBeforeTheCopiesEnd,
  kProxyFenceAfterTheBarrier,
  kNoRegisterFence,
  kWriteAfterTheRegisterFence,
  kNoCommit,
  kShortWait,
  kFactorRefilledInFlight,
  kAccumulatorWrittenInFlight,
  kTileOffTheSwizzle,
  kDescriptorOfItsOwnWarp,
  kFenceOfOtherAccumulators,
  kWaitOfOtherAccumulators,
  kFactorStoredToInFlight,
  kOneWarpReleasesRegisters,
  kClaimBelowTheCount,
};

struct Factors {
  Slab<__half, kSide> x, identity;
};

// When right, y = x.
__global__ void multiply_by_identity(Operand x, Operand identity, float* y, Slip slip) {
  Factors& shared =
      slip == Slip::kTileOffTheSwizzle ? *dynamic_shared<Factors>() : shared_aligned_for_swizzle<Factors>();
  shared.x.start_copy<kWarpgroupSize>(x, 0, 0);
  shared.identity.start_copy<kWarpgroupSize>(identity, 0, 0);
  commit_copies();
  if (slip == Slip::kProxyFenceBeforeTheCopiesEnd) fence_shared_for_wgmma();
  wait_for_copies<0>();
  if (slip == Slip::kNone || slip > Slip::kProxyFenceAfterTheBarrier) fence_shared_for_wgmma();
  __syncthreads();
  if (slip == Slip::kProxyFenceAfterTheBarrier) fence_shared_for_wgmma();

  if (slip != Slip::kOneWarpReleasesRegisters || threadIdx.x < kWarpSize) release_registers<96>();
  if (slip == Slip::kClaimBelowTheCount) claim_registers<88>();

  float sums[kSide / 2] = {}, others[kSide / 2] = {};
  if (slip != Slip::kNoRegisterFence) fence_accumulators(slip == Slip::kFenceOfOtherAccumulators ? others : sums);
  if (slip == Slip::kWriteAfterTheRegisterFence) sums[0] = 1;
  const int top = slip == Slip::kDescriptorOfItsOwnWarp ? threadIdx.x / kWarpSize * 16 : 0;
  for (int offset = 0; offset < 2 * kSide; offset += 2 * kWgmmaDepth)
    wgmma_64xNx16<__half>(sums, describe_factor(shared_address(shared.x.at(top, 0)) + offset),
                          describe_factor(shared_address(&shared.identity) + offset));
  if (slip != Slip::kNoCommit) commit_products();
  if (slip == Slip::kFactorRefilledInFlight) shared.x.start_copy<kWarpgroupSize>(x, 0, 0);
  if (slip == Slip::kAccumulatorWrittenInFlight) sums[0] = 0;
  if (slip == Slip::kFactorStoredToInFlight && threadIdx.x == 0) *shared.identity.at(0, 0) = 2.0F;
  if (slip == Slip::kShortWait) {
    wait_for_products<1>(sums);
  } else {
    wait_for_products<0>(slip == Slip::kWaitOfOtherAccumulators ? others : sums);
  }

  for (int i = 0; i < kSide / 2; ++i)
    y[accumulator_row(threadIdx.x, i) * kSide + accumulator_column(threadIdx.x, i)] = sums[i];
  wait_for_products<0>(sums);
}

class PlantedWgmmaBug : public CudaStreamTest {
 protected:
  PlantedWgmmaBug() { emulator::machine().fit_gpu("h100"); }
  ~PlantedWgmmaBug() override { emulator::machine() = original_; }

  // "right", "NaN", "wrong", or what the emulator reports.
  std::string outcome(Slip slip, int threads = kWarpgroupSize) {
    std::vector<float> x(kSide * kSide), identity(x.size());
    for (size_t i = 0; i < x.size(); ++i) {
      x[i] = i % 1021;
      identity[i] = i / kSide == i % kSide;
    }
    auto* y = allocate<float>(x.size());
    try {
      const LaunchShape shape{.grid = 1, .block = dim3(threads), .shared_bytes = sizeof(Factors) + kSwizzleBytes};
      launch(multiply_by_identity, shape, context(), in_fp16(x), in_fp16(identity), y, slip);
      const std::vector<float> found = download(y, x.size());
      if (std::ranges::any_of(found, [](float value) { return std::isnan(value); })) return "NaN";
      return found == x ? "right" : "wrong";
    } catch (const Error& error) {
      return error.what();
    }
  }

  void expect_caught(Slip slip, const char* symptom) {
    EXPECT_THAT(outcome(slip), HasSubstr(symptom));
    EXPECT_EQ(outcome(Slip::kNone), "right");
  }

 private:
  Operand in_fp16(const std::vector<float>& values) {
    Operand operand = matrix(DType::kF16, kSide, kSide);
    operand.data = upload(std::vector<__half>(values.begin(), values.end()));
    return operand;
  }

  emulator::Machine original_ = emulator::machine();
};

TEST_F(PlantedWgmmaBug, AProxyFenceThatIsMissingEarlyOrLate) {
  for (const Slip slip : {Slip::kNoProxyFence, Slip::kProxyFenceBeforeTheCopiesEnd, Slip::kProxyFenceAfterTheBarrier})
    expect_caught(slip, "no proxy fence has published");
}

TEST_F(PlantedWgmmaBug, ARegisterFenceThatIsMissingOrEarly) {
  for (const Slip slip : {Slip::kNoRegisterFence, Slip::kWriteAfterTheRegisterFence, Slip::kFenceOfOtherAccumulators})
    expect_caught(slip, "no wgmma.fence since it last wrote");
}

TEST_F(PlantedWgmmaBug, ProductsThatAreNeverCommitted) {
  expect_caught(Slip::kNoCommit, "ended with a wgmma in flight");
}
TEST_F(PlantedWgmmaBug, AWaitThatIsOneGroupShort) { expect_caught(Slip::kShortWait, "NaN"); }
TEST_F(PlantedWgmmaBug, AccumulatorsThatNoWaitPins) { expect_caught(Slip::kWaitOfOtherAccumulators, "NaN"); }

TEST_F(PlantedWgmmaBug, AWriteToWhatAProductInFlightUses) {
  expect_caught(Slip::kFactorRefilledInFlight, "factors were overwritten");
  expect_caught(Slip::kFactorStoredToInFlight, "factors were overwritten");
  expect_caught(Slip::kAccumulatorWrittenInFlight, "accumulators were written");
}

TEST_F(PlantedWgmmaBug, ATileThatIsNotAlignedToTheSwizzle) { expect_caught(Slip::kTileOffTheSwizzle, "wrong"); }

TEST_F(PlantedWgmmaBug, WarpsThatDisagree) {
  expect_caught(Slip::kDescriptorOfItsOwnWarp, "started different products");
}

TEST_F(PlantedWgmmaBug, RegistersThatMoveWrongly) {
  expect_caught(Slip::kOneWarpReleasesRegisters, "part of a warpgroup released");
  expect_caught(Slip::kClaimBelowTheCount, "claims fewer registers than it has");
}

TEST_F(PlantedWgmmaBug, PartOfAWarpgroup) {
  EXPECT_THAT(outcome(Slip::kNone, kWarpgroupSize - kWarpSize), HasSubstr("outside a whole warpgroup"));
}

TEST_F(PlantedWgmmaBug, AGpuThatLacksTheInstructions) {
  emulator::machine().has_wgmma = false;
  EXPECT_THAT(outcome(Slip::kNone), HasSubstr("uses wgmma, which this GPU lacks"));
  emulator::machine().fit_gpu("t4");
  EXPECT_THAT(outcome(Slip::kTileOffTheSwizzle), HasSubstr("traps in code from before sm_80"));
}

}  // namespace
}  // namespace floorline::test
