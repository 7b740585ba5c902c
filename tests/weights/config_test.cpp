#include "weights/config.h"

#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/weights/lfs_pointer.h"

namespace floorline {
namespace {

using testing::ElementsAre;

Config config_of(std::string_view json) { return Config::parse(json, "config.json"); }

TEST(Config, ReadsValuesAndFallsBackForMissingOrNull) {
  const Config config = config_of(R"({"n": 6, "eps": 1e-12, "on": true, "act": "gelu", "list": ["A"], "none": null})");
  EXPECT_EQ(config.integer("n", 0, 6, 6), 6);
  EXPECT_EQ(config.number("eps", 0), 1e-12);
  EXPECT_EQ(config.number("n", 0), 6);
  EXPECT_TRUE(config.flag("on", false));
  EXPECT_EQ(config.text("act", ""), "gelu");
  EXPECT_THAT(config.texts("list"), ElementsAre("A"));
  EXPECT_TRUE(config.has("n"));
  for (const char* key : {"none", "missing"}) {
    EXPECT_FALSE(config.has(key));
    EXPECT_EQ(config.integer(key, 7, 0, 9), 7);
    EXPECT_EQ(config.number(key, 0.5), 0.5);
    EXPECT_TRUE(config.flag(key, true));
    EXPECT_EQ(config.text(key, "relu"), "relu");
    EXPECT_TRUE(config.texts(key).empty());
  }
}

TEST(Config, NamesAValueOfTheWrongKind) {
  for (const std::string value : {"0", "-1", "10", "1.5", "\"3\"", "true", "4294967297", "18446744073709551615"})
    EXPECT_ERROR(config_of("{\"n\": " + value + "}").integer("n", 1, 1, 9),
                 "config.json: \"n\": expected an integer from 1 to 9, found " + value);
  const Config config = config_of(R"({"x": [1]})");
  EXPECT_ERROR(config.number("x", 0), "expected a number, found [1]");
  EXPECT_ERROR(config.flag("x", false), "expected true or false");
  EXPECT_ERROR(config.text("x", ""), "expected a string");
  EXPECT_ERROR(config.texts("x"), "expected a list of strings");
  EXPECT_ERROR(config_of("[]"), "config.json: expected a JSON object");
}

TEST(Config, RefusesANonFiniteNumberOnlyWhereItIsUsed) {
  for (const std::string word : {"NaN", "Infinity", "-Infinity"}) {
    for (const std::string& value : {word, R"({"__float__": ")" + word + "\"}"}) {
      const Config config = config_of(R"({"n": 2, "x": )" + value + "}");
      EXPECT_EQ(config.number("n", 0), 2);
      EXPECT_ERROR(config.number("x", 0), "\"x\": expected a number, found " + word);
      EXPECT_ERROR(config.integer("x", 1, 1, 9), "\"x\": expected an integer from 1 to 9, found " + word);
    }
  }
}

TEST(Config, NamesTheLabels) {
  EXPECT_THAT(config_of("{}").labels(2), ElementsAre("LABEL_0", "LABEL_1"));
  EXPECT_THAT(config_of(R"({"num_labels": 1})").labels(2), ElementsAre("LABEL_0"));
  EXPECT_THAT(config_of(R"({"id2label": {"1": "yes", "0": "no", "2": 5}})").labels(2), ElementsAre("no", "yes", "5"));
  EXPECT_ERROR(config_of(R"({"id2label": {"1": "a", "2": "b"}})").labels(2), "from 0 to 1, found none for 0");
  EXPECT_ERROR(config_of(R"({"num_labels": 2000000000})").labels(2), "\"num_labels\": expected an integer");
}

TEST(Config, NamesAGitLfsPointer) {
  const test::ScratchFolder folder;
  EXPECT_ERROR(Config::read(folder.write("config.json", test::kLfsPointer)), "config.json is a Git LFS pointer");
}

}  // namespace
}  // namespace floorline
