// Ids that others published for real tokenizers.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <iterator>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/json_file.h"
#include "tests/tokenizer/tokenizer_files.h"
#include "weights/hub/folder_or_hub.h"

namespace floorline::test {
namespace {

using nlohmann::json;

class PublishedVectors : public testing::Test {
 protected:
  void SetUp() override {
    if (!public_data("vectors")) GTEST_SKIP() << "FLOORLINE_TEST_DATA does not name the public test data";
  }

  static std::string text_of(const std::string& name) { return read_file(*public_data(name), 16 << 20); }
  static json json_of(const std::string& name) { return read_json(*public_data(name)); }
  static Tokenizer load(const std::string& name) {
    return Tokenizer(*open_model_files(*public_data("tokenizers/" + name)));
  }
  // From one kind of file alone, with no tokenizer_config.json.
  static Tokenizer load(const std::string& name, const std::string& model_type, const std::vector<std::string>& kept) {
    FileContents files{{"config.json", json{{"model_type", model_type}}.dump()}};
    for (const std::string& file : kept) files[file] = text_of(fmt::format("tokenizers/{}/{}", name, file));
    return tokenizer_of(files);
  }
  static std::array<Tokenizer, 2> bert() { return {load("bert-base-uncased"), load("all-MiniLM-L6-v2")}; }
  static std::array<Tokenizer, 2> gpt2() {
    return {load("gpt2", "gpt2", {"tokenizer.json"}), load("gpt2", "gpt2", {"vocab.json", "merges.txt"})};
  }
  static std::array<Tokenizer, 2> t5() { return {load("t5-small"), load("t5-small", "t5", {"spiece.model"})}; }

  static Ids encode(const Tokenizer& tokenizer, const json& text) {
    return ids_of(tokenizer.encode(text.get<std::string>()));
  }
};

TEST_F(PublishedVectors, LlamaCpp) {
  const auto check = [](const Tokenizer& tokenizer, const std::string& set) {
    constexpr std::string_view kCaseEnd = "\n__ggml_vocab_test__\n";
    const std::string inputs = text_of("vectors/llama.cpp/ggml-vocab-" + set + ".gguf.inp");
    std::istringstream outputs(text_of("vectors/llama.cpp/ggml-vocab-" + set + ".gguf.out"));
    int cases = 0;
    size_t begin = 0;
    for (std::string line; std::getline(outputs, line); ++cases) {
      const std::string text = inputs.substr(begin, inputs.find(kCaseEnd, begin) - begin);
      begin += text.size() + kCaseEnd.size();
      std::istringstream numbers(line);
      const Ids expected(std::istream_iterator<int32_t>(numbers), {});
      EXPECT_EQ(ids_of(tokenizer.encode(text, {}, {.add_special_tokens = false})), expected) << set << ": " << text;
    }
    EXPECT_EQ(cases, 46);
  };
  for (const Tokenizer& tokenizer : bert()) check(tokenizer, "bert-bge");
  for (const Tokenizer& tokenizer : gpt2()) check(tokenizer, "gpt-2");
}

TEST_F(PublishedVectors, Rten) {
  const auto check = [](const Tokenizer& tokenizer, const std::string& text, const std::string& model) {
    const json expected = json_of(fmt::format("vectors/rten/{}-{}.json", text, model))["token_ids"];
    EXPECT_EQ(ids_of(tokenizer.encode(text_of("vectors/rten/" + text + ".txt"))), expected.get<Ids>()) << text;
  };
  const Tokenizer uncased = load("bert-base-uncased");
  for (const char* text : {"Metal_umlaut", "Rust_(programming_language)", "monty-python-credits"}) {
    check(uncased, text, "bert-base-uncased");
  }
  check(tokenizer_of({{"vocab.txt", text_of("tokenizers/bert-base-cased/vocab.txt")},
                      {"tokenizer_config.json", R"({"do_lower_case": false})"}}),
        "Rust_(programming_language)", "bert-base-cased");
  for (const Tokenizer& tokenizer : gpt2()) check(tokenizer, "monty-python-credits", "gpt2");
}

TEST_F(PublishedVectors, SwiftTransformers) {
  const json sets = json_of("vectors/swift-transformers/tokenizer_tests.json");
  const auto check = [&](const Tokenizer& tokenizer, const char* key) {
    ASSERT_EQ(sets.at(key).size(), 18);
    for (const json& c : sets[key]) {
      EXPECT_EQ(encode(tokenizer, c["input"]), c["encoded"]["input_ids"].get<Ids>()) << key << ": " << c["input"];
    }
  };
  for (const char* key : {"bert-base-uncased", "google-bert/bert-base-uncased"}) check(load("bert-base-uncased"), key);
  for (const Tokenizer& tokenizer : gpt2()) check(tokenizer, "distilgpt2");
  for (const Tokenizer& tokenizer : t5()) check(tokenizer, "t5-base");
}

TEST_F(PublishedVectors, Multilingual) {
  std::map<std::string, json> texts;
  for (const json& c : json_of("vectors/swift-transformers/multilingual/inputs.json")) texts[c["id"]] = c["text"];
  const auto check = [&](const Tokenizer& tokenizer, const std::string& set) {
    const json entries = json_of("vectors/swift-transformers/multilingual/" + set + "_multilingual.json")["entries"];
    ASSERT_EQ(entries.size(), 83);
    for (const json& c : entries) {
      EXPECT_EQ(encode(tokenizer, texts.at(c["id"])), c["input_ids"].get<Ids>()) << set << ": " << c["id"];
    }
  };
  for (const Tokenizer& tokenizer : bert()) check(tokenizer, "bge_small");
  for (const Tokenizer& tokenizer : gpt2()) check(tokenizer, "gpt2");
  for (const Tokenizer& tokenizer : t5()) check(tokenizer, "t5_small");
  check(load("roberta-base"), "roberta_base");
}

TEST_F(PublishedVectors, TextAsUsersTypeIt) {
  const struct {
    std::string text;
    Ids bert, gpt2, t5;
  } cases[] = {
      {"\uFEFFhello", {101, 7592, 102}, {171, 119, 123, 31373}, {21820, 1}},
      {"hello\r", {101, 7592, 102}, {31373, 201}, {21820, 1}},
      {"", {101, 102}, {}, {1}},
      {"caf\uFFFD", {101, 24689, 102}, {66, 1878, 4210}, {212, 89, 1}},
      {std::string("a\0b", 3), {101, 11113, 102}, {64, 188, 65}, {3, 9, 2, 115, 1}},
      {"Caf\u00E9", {101, 7668, 102}, {34, 1878, 2634}, {18131, 1}},
      {"Cafe\u0301", {101, 7668, 102}, {34, 8635, 136, 223}, {18131, 1}},
      {"a  b", {101, 1037, 1038, 102}, {64, 220, 275}, {3, 9, 3, 115, 1}},
      {"DON'T", {101, 2123, 1005, 1056, 102}, {41173, 6, 51}, {309, 4170, 31, 382, 1}},
  };
  const Tokenizer bert = load("bert-base-uncased"), gpt2 = load("gpt2"), t5 = load("t5-small");
  for (const auto& c : cases) {
    EXPECT_EQ(encode(bert, c.text), c.bert) << c.text;
    EXPECT_EQ(encode(gpt2, c.text), c.gpt2) << c.text;
    EXPECT_EQ(encode(t5, c.text), c.t5) << c.text;
  }
  EXPECT_EQ(encode(bert, "你好世界"), (Ids{101, 100, 100, 1745, 100, 102}));
  EXPECT_EQ(encode(bert, "a[SEP]b"), (Ids{101, 1037, 102, 1038, 102}));
  EXPECT_EQ(encode(t5, "你好世界"), (Ids{3, 2, 1}));
}

TEST_F(PublishedVectors, BothKindsOfFileAgreeWhereTheyEasilyWouldNot) {
  for (const Tokenizer& tokenizer : gpt2()) EXPECT_EQ(encode(tokenizer, "####"), Ids{4242});
  for (const Tokenizer& tokenizer : t5()) {
    EXPECT_EQ(encode(tokenizer, "<extra_id_0>"), (Ids{32099, 1}));
    EXPECT_EQ(encode(tokenizer, "!!!!!!"), (Ids{3, 55, 17065, 1}));
  }
}

TEST_F(PublishedVectors, CasedVocabularyIsLowerCasedWithoutAConfig) {
  EXPECT_EQ(encode(load("bert-base-cased"), "Hello"), (Ids{101, 19082, 102}));
}

TEST_F(PublishedVectors, BuiltInPaddingAndTruncationAreIgnored) {
  const Tokenizer tokenizer = load("all-MiniLM-L6-v2");
  EXPECT_EQ(tokenizer.encode("hello").size(), 3);
  EXPECT_EQ(tokenizer.encode(std::string(300, '!')).size(), 302);
  EXPECT_EQ(tokenizer.model_max_length(), 256);
}

}  // namespace
}  // namespace floorline::test
