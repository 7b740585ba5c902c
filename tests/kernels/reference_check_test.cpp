#include "kernels/workbench/reference_check.h"

#include <gmock/gmock.h>

#include <cmath>

#include "kernels/workbench/shape_text.h"
#include "tests/support/errors.h"

namespace floorline::test {
namespace {

using testing::HasSubstr;
using testing::Optional;

// The verdict on the plainest product, followed by a mistake. It has more rows than the reference works out.
Verdict verdict_after(const std::function<void(const Linear&)>& mistake, const char* shape = "90x40x20+gelu") {
  const Op op = parse_shape(Linear{}, shape, Precision::kFp32, DeviceKind::kCpu);
  const Kernel right = kernels_for(op, DeviceKind::kCpu).back();
  Kernel wrong = right;
  wrong.launch = [&](const Op& bound, const LaunchContext& context) {
    right.launch(bound, context);
    mistake(std::get<Linear>(bound));
  };
  return ReferenceCheck(op).run(wrong, *open_cpu(1));
}

TEST(ReferenceCheck, PassesARightKernelAndGivesItsError) {
  const Verdict verdict = verdict_after([](const Linear&) {});
  EXPECT_EQ(verdict.fault, std::nullopt);
  EXPECT_THAT(verdict.error, Optional(testing::AllOf(testing::Gt(0), testing::Lt(1e-5))));
  EXPECT_LT(verdict.share_of_bound, 1);
}

TEST(ReferenceCheck, NamesOneWrongElementAnywhere) {
  EXPECT_THAT(verdict_after([](const Linear& op) { op.y.row<float>(89)[19] += 1e-3F; }).fault,
              Optional(HasSubstr("at row 89, column 19")));
  for (const float value : {NAN, INFINITY}) {
    const Verdict verdict = verdict_after([&](const Linear& op) { op.y.row<float>(50)[0] = value; });
    EXPECT_THAT(verdict.fault, Optional(HasSubstr("at row 50, column 0")));
    EXPECT_EQ(verdict.error, std::nullopt);
  }
}

TEST(ReferenceCheck, ReadsLargeOperandsToTheirEnd) {
  const char* const shape = "30001x40x36";  // x and y are each over 4 MiB, and so are read in pieces.
  EXPECT_EQ(verdict_after([](const Linear&) {}, shape).fault, std::nullopt);
  EXPECT_THAT(verdict_after([](const Linear& op) { op.y.row<float>(30000)[35] += 1e-3F; }, shape).fault,
              Optional(HasSubstr("at row 30000, column 35")));
  EXPECT_THAT(verdict_after([](const Linear& op) { op.x.row<float>(30000)[39] = 9; }, shape).fault,
              Optional(HasSubstr("changes its inputs")));
}

TEST(ReferenceCheck, SeesPaddingReadAndStrayWrites) {
  EXPECT_THAT(verdict_after([](const Linear& op) { op.y.row<float>(0)[0] += 0 * op.x.row<float>(0)[40]; }).fault,
              Optional(HasSubstr("gives NaN")));
  EXPECT_THAT(verdict_after([](const Linear& op) { op.y.row<float>(90)[0] = 0; }).fault,
              Optional(HasSubstr("writes outside")));
  EXPECT_THAT(verdict_after([](const Linear& op) { op.x.row<float>(77)[3] = 9; }).fault,
              Optional(HasSubstr("changes its inputs")));
}

TEST(ShapeText, OfEveryUsualShapeReadsBackAsWritten) {
  for (const Op& kind : one_of_each_op())
    for (const std::string_view text : shape_form(kind).usual)
      EXPECT_EQ(shape_text(parse_shape(kind, text, Precision::kFp16, DeviceKind::kCuda)), text);
}

Op linear_at(std::string_view text, Precision precision = Precision::kFp32) {
  return parse_shape(Linear{}, text, precision, DeviceKind::kCuda);
}

TEST(ShapeText, IsReadAsUsersTypeIt) {
  for (const char* text :
       {"2X3X4+GELU+Residual", " 2 x 3 x 4 + residual + gelu", "2×3×4+gelu+residual", "2*3*4+gelu+residual"})
    EXPECT_EQ(shape_text(linear_at(text)), "2x3x4+gelu+residual");
}

TEST(ShapeText, ThatIsNotOfTheFormIsRefusedWithAnExample) {
  for (const char* text : {"", "2x3", "2x3x4x5", "2x0x4", "2x-3x4", "2x3.5x4", "2xx4", "2x3x4+", "2x3x4+causal",
                           "2x3x4+gelu+relu", "2x3x99999999999", "1048576x1048576x1"})
    EXPECT_THAT(error_of([&] { linear_at(text); }), HasSubstr("An example is 128x768x3072+gelu.")) << text;
}

// Users' caches hold these.
TEST(ShapeKeys, TellPrecisionsApartAndNeverChange) {
  EXPECT_EQ(shape_key(linear_at("2x3x4+gelu", Precision::kFp16)),
            "linear(F16 2x3, F16 4x3, F16 1x4) -> F16 2x4 2x3x4+gelu");
  EXPECT_EQ(shape_key(linear_at("2x3x4", Precision::kTf32)), shape_key(linear_at("2x3x4")) + "+tf32");
}

}  // namespace
}  // namespace floorline::test
