#include <cmath>
#include <nlohmann/json.hpp>

#include "base/json_file.h"
#include "tests/support/errors.h"

namespace floorline {
namespace {

TEST(Json, AcceptsABomAndCrlf) { EXPECT_EQ(parse_json("\xEF\xBB\xBF{\r\n\"a\": 1\r\n}\r\n", "f")["a"], 1); }

TEST(Json, SaysWhereTextIsMalformed) {
  EXPECT_ERROR(parse_json("{\n\"a\": 1,\n}", "f.json"), "f.json: not valid JSON: parse error at line 3, column 1");
  EXPECT_ERROR(parse_json("[1e999]", "f.json"), "f.json: not valid JSON: number overflow");
  EXPECT_ERROR(parse_json("[NaN, -Infinity, x]", "f.json"), "line 1, column 18");
  for (const char* text : {"[-NaN]", "[1NaN]", "[NaNa]", "[nan]", "[Inf]", "[+Infinity]", "{NaN: 1}", "[--Infinity]"})
    EXPECT_ERROR(parse_json(text, "f.json"), "f.json: not valid JSON");
  EXPECT_LT(test::error_of([] { parse_json('"' + std::string(100'000, 'x'), "f.json"); }).size(), 300);
}

TEST(Json, ReadsTheNonFiniteNumbersThatPythonWrites) {
  const std::string text =
      R"([NaN,Infinity, -Infinity, {"__float__": "-Infinity"}, "NaN", "\" NaN \\", -1, {"a":NaN}])";
  for (const nlohmann::json& list : {parse_json(text, "f"), parse_json(parse_json(text, "f").dump(), "f")}) {
    EXPECT_THAT(non_finite_number(list[0]), testing::Optional(testing::IsNan()));
    EXPECT_EQ(non_finite_number(list[1]), INFINITY);
    EXPECT_EQ(non_finite_number(list[2]), -INFINITY);
    EXPECT_EQ(non_finite_number(list[3]), -INFINITY);
    EXPECT_EQ(list[4], "NaN");
    EXPECT_FALSE(non_finite_number(list[4]));
    EXPECT_EQ(list[5], "\" NaN \\");
    EXPECT_EQ(list[6], -1);
  }
  EXPECT_NO_THROW(check_unique_keys(text, "f"));
}

TEST(Json, RefusesDeepNestingButNotBracketsInStrings) {
  EXPECT_ERROR(parse_json(std::string(100'000, '[') + std::string(100'000, ']'), "f"), "nested at most 128 deep");
  EXPECT_TRUE(parse_json(std::string(128, '[') + std::string(128, ']'), "f").is_array());
  EXPECT_EQ(parse_json(R"(["\\", "\")" + std::string(1000, '[') + "\"]", "f").size(), 2);
}

TEST(Json, FindsRepeatedKeysWithinOneObjectOnly) {
  EXPECT_NO_THROW(check_unique_keys(R"({"a": {"a": 1, "b": [{"c": 1}, {"c": 2}]}, "b": {"a": 1}})", "f"));
  EXPECT_ERROR(check_unique_keys(R"({"a": {"b": 1}, "\u0061": 2})", "f"), "\"a\" appears twice");
  EXPECT_ERROR(check_unique_keys(R"({"a": {"b": 1, "b": 1}})", "f"), "\"b\" appears twice");
}

}  // namespace
}  // namespace floorline
