// Attention with groups of query heads, a sliding window or the rotation inside it, against the float64 reference.

#include "tests/kernels/op_test.h"

namespace floorline::test {
namespace {

// Other tests reach every variant of these ops.
class GroupedAttention : public OpTest {
  void TearDown() override {}
};
INSTANTIATE_TEST_SUITE_P(, GroupedAttention, kBothDevices, device_name);

TEST_P(GroupedAttention, OfWholeSequences) {
  check_shapes(Attention{}, {"2x7x3x6+kv1+causal+masked", "1x37x4x16+kv2", "2x9x4x8+kv2+cross+masked",
                             "3x11x2x6+causal+masked+window1", "2x70x4x16+kv2+causal+masked+window19",
                             "1x40x2x8+kv1+causal+dropout+window5"});
}

TEST_P(GroupedAttention, OfADecodingStep) {
  check_shapes(CachedAttention{},
               {"2x9x3x6+kv1", "3x9x4x8+kv2+cross", "2x11x3x6+kv1+rotary+norm+window4", "1x1x2x2+rotary",
                "2x300x6x64+kv2+rotary+window140", "3x40x4x16+kv2+rotary+beams+window1", "1x20x2x128+kv1+rotary+norm"});
}

}  // namespace
}  // namespace floorline::test
