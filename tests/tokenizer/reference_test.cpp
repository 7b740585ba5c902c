// What transformers gave for the small tokenizers in tests/fixtures/tokenizers.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/json_file.h"
#include "tests/tokenizer/tokenizer_files.h"

namespace floorline::test {
namespace {

using nlohmann::json;

std::string spelled_as_in_fixture(const Encoding& encoding) {
  std::string text;
  for (const Token& token : encoding) {
    text += fmt::format("{}{}:{}", text.empty() ? "" : " ", token.id, token.type_id);
    if (token.segment >= 0) text += fmt::format(":{}:{}:{}-{}", token.segment, token.word, token.begin, token.end);
  }
  return text;
}

template <typename T>
std::optional<T> optional_at(const json& object, const char* key) {
  if (!object.contains(key) || object[key].is_null()) return {};
  return object[key].get<T>();
}

Encoding encode_case(const Tokenizer& tokenizer, const json& c) {
  const EncodeOptions options{
      .add_special_tokens = c.value("add_special_tokens", true),
      .max_length = optional_at<int>(c, "max_length"),
      .truncation = c.value("only_second", false) ? Truncation::kOnlySecond : Truncation::kLongestFirst};
  return tokenizer.encode(c["text"].get<std::string>(), optional_at<std::string>(c, "pair"), options);
}

FileContents files_of(const json& variant) {
  FileContents files;
  for (const auto& [name, contents] : variant.at("files").items()) {
    files[name] = contents.is_string() ? contents.get<std::string>() : contents.dump();
  }
  for (const auto& [name, original] : variant.at("copies").items()) {
    files[name] = tokenizer_fixture(original.get<std::string>());
  }
  return files;
}

FileContents as_saved_on_windows(FileContents files) {
  for (auto& [name, contents] : files) {
    if (name.ends_with(".model")) continue;
    std::string saved = "\uFEFF";
    for (const char byte : contents) saved += byte == '\n' ? "\r\n" : std::string(1, byte);
    contents = saved;
  }
  return files;
}

void expect_tokens(const Tokenizer& tokenizer, const json& variant) {
  EXPECT_EQ(tokenizer.mask_id(), optional_at<int32_t>(variant, "mask_id"));
  EXPECT_EQ(tokenizer.model_max_length(), optional_at<int>(variant, "model_max_length"));
  for (const json& c : variant.at("cases")) {
    EXPECT_EQ(spelled_as_in_fixture(encode_case(tokenizer, c)), c["tokens"].get<std::string>())
        << c["text"].dump(-1, ' ', /*ensure_ascii=*/true);
  }
}

class TokenizerReference : public testing::TestWithParam<std::string> {
 protected:
  template <typename Check>
  static void for_each_variant(const Check& check) {
    const json variants = read_json(fixture("tokenizers/" + GetParam() + ".json"));
    ASSERT_FALSE(variants.empty());
    for (const json& variant : variants) {
      SCOPED_TRACE(variant["name"].get<std::string>());
      check(variant);
    }
  }
};

TEST_P(TokenizerReference, GivesTheTokensOfTransformers) {
  for_each_variant([](const json& variant) { expect_tokens(tokenizer_of(files_of(variant)), variant); });
}

TEST_P(TokenizerReference, GivesThemFromFilesSavedOnWindows) {
  for_each_variant(
      [](const json& variant) { expect_tokens(tokenizer_of(as_saved_on_windows(files_of(variant))), variant); });
}

TEST_P(TokenizerReference, DecodesAsTransformers) {
  for_each_variant([](const json& variant) {
    const Tokenizer tokenizer = tokenizer_of(files_of(variant));
    for (const json& c : variant.at("decodings")) {
      const Ids ids = c["ids"];
      EXPECT_EQ(tokenizer.decode(ids), c["text"].get<std::string>()) << c["ids"];
      EXPECT_EQ(tokenizer.decode(ids, /*skip_special_tokens=*/true), c["plain"].get<std::string>()) << c["ids"];
    }
  });
}

TEST(SentencePieceReference, AFileWithNoClassGivesTheIdsOfTheLibrary) {
  const json cases = read_json(fixture("tokenizers/sentence_piece_ids.json"));
  ASSERT_FALSE(cases.empty());
  for (const json& c : cases) {
    const Tokenizer tokenizer = tokenizer_of({{"tokenizer.model", tokenizer_fixture(c["model"])}});
    EXPECT_EQ(ids_of(tokenizer.encode(c["text"].get<std::string>())), c["ids"].get<Ids>()) << c["model"] << c["text"];
  }
}

INSTANTIATE_TEST_SUITE_P(, TokenizerReference,
                         testing::Values("word_piece", "byte_pairs", "unigram", "llama", "stages"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace floorline::test
