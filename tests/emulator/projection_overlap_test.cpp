// RMSNorm and the GEMMs of Llama and its relatives, under programmatic dependent launch.

#include "tests/emulator/overlap_fixture.h"

namespace floorline::test {
namespace {

// With the weights hidden too, those that fetch them early must fail.
TEST_F(Overlap, ProjectionsFetchWeightsButNoActivationBeforeTheirWait) {
  for (const Op& op : {op_at("rms_norm", "3x48+heads2"), op_at("rms_linear", "1x72x21+no_bias"),
                       op_at("rms_gated_linear", "5x72x9+silu+no_bias"), op_at("gated_linear", "17x72x9+silu+no_bias")})
    for (const Kernel& kernel : candidates_in(kernels_for(op, DeviceKind::kCuda), op, device->info())) {
      SCOPED_TRACE(fmt::format("{}={}", name_of(op), kernel.label()));
      EXPECT_EQ(fault_of(op, kernel), std::nullopt);
      if (kernel.origin == Origin::kLibrary || kernel.name == kernels_for(op, DeviceKind::kCuda).back().name) continue;
      EXPECT_NE(fault_of(op, kernel, true), std::nullopt);
    }
}

}  // namespace
}  // namespace floorline::test
