// What the compiler asks of every op, and each op's cost against a count by hand.

#include <gtest/gtest.h>

#include "kernels/contract/concept.h"
#include "kernels/workbench/shape_text.h"

namespace floorline::test {
namespace {

enum class Piece {
  kNothing,
  kName,
  kInputs,
  kOutputs,
  kFlops,
  kBytes,
  kShapeForm,
  kFromShape,
  kShapeText,
  kSeededInputs,
  kReference,
  kErrorBound,
  kErrorGain,
  kCpuVariants,
  kCudaVariants,
};

template <bool kIsNamed>
struct MaybeNamed {};
template <>
struct MaybeNamed<true> {
  static constexpr std::string_view kName = "lacking";
};

// An op with every piece but one.
// clang-format off
template <Piece kLacks>
struct Lacking : MaybeNamed<kLacks != Piece::kName> {
  std::array<Operand*, 1> inputs()            requires(kLacks != Piece::kInputs);
  std::array<Operand*, 1> outputs()           requires(kLacks != Piece::kOutputs);
  int64_t flops(const PairCounter&) const     requires(kLacks != Piece::kFlops);
  Bytes bytes(const PairCounter&) const       requires(kLacks != Piece::kBytes);
  static ShapeForm shape_form()               requires(kLacks != Piece::kShapeForm);
  static Lacking from_shape(const ParsedShape&) requires(kLacks != Piece::kFromShape);
  std::string shape_text() const              requires(kLacks != Piece::kShapeText);
  Fills seeded_inputs(Random&) const          requires(kLacks != Piece::kSeededInputs);
  ElementError error_bound() const            requires(kLacks != Piece::kErrorBound);
  ElementError error_gain() const             requires(kLacks != Piece::kErrorGain);
  static Variants<Lacking> cpu_variants()     requires(kLacks != Piece::kCpuVariants);
  static Variants<Lacking> cuda_variants()    requires(kLacks != Piece::kCudaVariants);
};
// clang-format on

template <Piece kLacks>
  requires(kLacks != Piece::kReference)
std::vector<double> reference(const Lacking<kLacks>&);

static_assert(IsOp<Lacking<Piece::kNothing>>);
static_assert(!IsOp<Lacking<Piece::kName>>);
static_assert(!IsOp<Lacking<Piece::kInputs>>);
static_assert(!IsOp<Lacking<Piece::kOutputs>>);
static_assert(!IsOp<Lacking<Piece::kFlops>>);
static_assert(!IsOp<Lacking<Piece::kBytes>>);
static_assert(!IsOp<Lacking<Piece::kShapeForm>>);
static_assert(!IsOp<Lacking<Piece::kFromShape>>);
static_assert(!IsOp<Lacking<Piece::kShapeText>>);
static_assert(!IsOp<Lacking<Piece::kSeededInputs>>);
static_assert(!IsOp<Lacking<Piece::kReference>>);
static_assert(!IsOp<Lacking<Piece::kErrorBound>>);
static_assert(!IsOp<Lacking<Piece::kCpuVariants>>);
static_assert(!IsOp<Lacking<Piece::kCudaVariants>>);

// A gradient's bound needs the sizes of its terms, which a plain reference does not give.
struct WithMismatchedBound : Lacking<Piece::kErrorBound> {
  TermError error_bound() const;
};
static_assert(!HasReference<WithMismatchedBound>);

template <Piece kLacks>
struct WithPartLacking {
  std::tuple<Lacking<Piece::kNothing>&, Lacking<kLacks>&> parts();
};
static_assert(HasParts<WithPartLacking<Piece::kNothing>>);
static_assert(!HasParts<WithPartLacking<Piece::kErrorGain>>);
static_assert(!HasParts<WithPartLacking<Piece::kReference>>);

Op op_in_fp16(std::string_view name, std::string_view shape) {
  return parse_shape(op_named(name).value(), shape, Precision::kFp16, DeviceKind::kCuda);
}

double every_pair(const QueriesAndKeys& attention) { return 1.0 * attention.queries.rows * attention.most_keys; }

TEST(OpCost, FlopsAreTwiceTheMultiplyAddsOfGemmsAndConvolutions) {
  const auto flops = [](const char* name, const char* shape) { return flops_of(op_in_fp16(name, shape), every_pair); };
  for (const char* gemm :
       {"linear", "linear_norm", "norm_linear", "linear_softmax", "linear_input_gradient", "linear_weight_gradient"})
    EXPECT_EQ(flops(gemm, "3x5x7"), 2 * 3 * 5 * 7) << gemm;
  for (const char* conv : {"conv", "conv_weight_gradient"})
    EXPECT_EQ(flops(conv, "2x4x7x8x11x3"), 2 * (2 * 5 * 6 * 11) * (3 * 3 * 4)) << conv;
  EXPECT_EQ(flops("conv_block", "1x8x8"), 2 * (6 * 6 * 32) * 9 + 2 * (4 * 4 * 64) * (9 * 32));
  EXPECT_EQ(flops("attention", "2x5x3x8+causal"), 2 * 2 * (2 * 3) * (5 * 5 * 8));
  EXPECT_EQ(flops("attention_gradient", "2x5x3x8"), 4 * 2 * (2 * 3) * (5 * 5 * 8));
  EXPECT_EQ(flops("cached_attention", "2x5x3x8"), 2 * 2 * (2 * 3) * (5 * 8));
  EXPECT_EQ(flops("cached_attention", "2x5x6x8+kv2+window3"), 2 * 2 * (2 * 6) * (3 * 8));
  for (const char* gated : {"gated_linear", "rms_gated_linear"})
    EXPECT_EQ(flops(gated, "3x5x7"), 2 * 2 * 3 * 5 * 7) << gated;
  EXPECT_EQ(flops("layer_norm", "3x5"), 0);
}

TEST(OpCost, BytesLeaveOutPaddingAndUnusedRows) {
  const auto bytes = [](const char* name, const char* shape) {
    int64_t total = 0;
    for (const OperandBytes& operand : bytes_of(op_in_fp16(name, shape), every_pair)) total += operand.bytes;
    return total;
  };
  EXPECT_EQ(bytes("linear", "3x5x7"), 2 * (3 * 5 + 7 * 5 + 7 + 3 * 7));
  EXPECT_EQ(bytes("rms_gated_linear", "3x5x7"), 2 * (3 * 5 + 5 + 2 * (7 * 5 + 7) + 3 * 7));
  EXPECT_EQ(bytes("cached_attention", "1x9x6x8+kv2+window3"), 4 + 2 * 8 * (6 + 2 + 2 + 2 * 2 * 3 + 6));
  EXPECT_EQ(bytes("embedding", "3x5x1000"), 4 * 3 + 2 * (3 * 5 + 3 * 5));
  EXPECT_EQ(bytes("pool", "2x9x5+cls"), 4 * (3 + 2 * 9) + 2 * (2 * 5 + 2 * 5));
}

}  // namespace
}  // namespace floorline::test
