// The ops that make one embedding of a sequence's tokens, against the float64 reference.

#include <cmath>

#include "tests/kernels/op_test.h"

namespace floorline::test {
namespace {

using PoolingOps = OpTest;
INSTANTIATE_TEST_SUITE_P(, PoolingOps, kBothDevices, device_name);

TEST_P(PoolingOps, PoolInEachMode) {
  check_shapes(Pool{}, {"1x1x1", "3x7x77+cls", "3x7x77+max", "2x45x384+mean", "3x19x40+mean_sqrt_len_tokens",
                        "3x19x40+weightedmean", "5x7x77+lasttoken"});
}

TEST_P(PoolingOps, PoolSetsModesSideBySideAndReadsNoTokenThatIsLeftOut) {
  check_shapes(Pool{}, {"4x21x13+cls+max+mean+mean_sqrt_len_tokens+weightedmean+lasttoken"}, [](const Op& op) {
    const Pool& pool = std::get<Pool>(op);
    transform(pool.x, [&](int row, int, double x) { return pool.ranks.index(row) == 0 ? NAN : x - 3; });
  });
}

TEST_P(PoolingOps, PoolKeepsNanInAMaximum) {
  check_shapes(Pool{}, {"2x40x9+max"}, [](const Op& op) {
    transform(std::get<Pool>(op).x, [](int row, int column, double x) { return row % 9 == column ? NAN : x; });
  });
}

TEST_P(PoolingOps, Normalize) { check_shapes(Normalize{}, {"1x1", "5x77", "3x384", "2x1601"}); }

TEST_P(PoolingOps, NormalizeLeavesZerosAndTakesSquaresBeyondFp16) {
  check_shapes(Normalize{}, {"2x40"}, [](const Op& op) {
    transform(std::get<Normalize>(op).x, [](int row, int, double x) { return row * x * 1e4; });
  });
}

}  // namespace
}  // namespace floorline::test
