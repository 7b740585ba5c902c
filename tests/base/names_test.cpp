#include "base/names.h"

#include "base/naming.h"
#include "tests/support/errors.h"

namespace floorline {
namespace {

TEST(Names, GoFromAWordToItsValueAndBack) {
  constexpr Names<int, 3> kNumbers{{{"one", 1}, {"two", 2}, {"pair", 2}}};
  EXPECT_EQ(value_in(kNumbers, "pair"), 2);
  EXPECT_EQ(value_in(kNumbers, "One"), std::nullopt);
  EXPECT_EQ(name_in(kNumbers, 2), "two");
  EXPECT_THROW(name_in(kNumbers, 3), std::logic_error);
}

TEST(Names, AreLoweredOnlyInTheirAsciiLetters) {
  EXPECT_EQ(lower_case(" @AZ[ bF16 É"), " @az[ bf16 É");
  EXPECT_EQ(plain_word("\t FP16 \r\n"), "fp16");
  EXPECT_EQ(plain_word("  "), "");
}

TEST(Naming, PutsTheOriginFirstAndKeepsTheKind) {
  EXPECT_EQ(naming("a.json", [] { return 7; }), 7);
  for (const ErrorKind kind : {ErrorKind::kFailure, ErrorKind::kUsage, ErrorKind::kTooLarge}) {
    EXPECT_THAT(
        [&] { naming("a.json", [&] { fail(kind, "found {{}}"); }); },
        testing::Throws<Error>(testing::AllOf(testing::Property(&Error::kind, kind),
                                              testing::Property(&Error::what, testing::StrEq("a.json: found {}")))));
  }
}

}  // namespace
}  // namespace floorline
