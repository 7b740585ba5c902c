#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "tests/support/errors.h"
#include "tests/tokenizer/tokenizer_files.h"
#include "tokenizer/chat_templates.h"
#include "weights/hub/folder_or_hub.h"

namespace floorline::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

// As a hub model's cache, which can say nothing of `unknown` while the hub is out of reach.
struct CachedFiles : ModelFiles {
  explicit CachedFiles(const FileContents& files) {
    for (const auto& [name, contents] : files) folder.write(name, contents);
  }

  std::string name() const override { return "cached"; }
  bool has(std::string_view file) const override { return find(file).has_value(); }
  bool may_have(std::string_view file) const override { return file == unknown || has(file); }
  std::optional<std::filesystem::path> find(std::string_view file) const override {
    asked.emplace_back(file);
    return open_model_files(folder.path())->find(file);
  }

  ScratchFolder folder;
  std::string unknown;
  mutable std::vector<std::string> asked;
};

TEST(TokenizerFiles, AreAskedForOnlyWhereNeeded) {
  const CachedFiles files(
      {{"tokenizer_config.json", R"({"tokenizer_class": "BertTokenizer", "added_tokens_decoder": {}})"},
       {"config.json", "{}"},
       {"tokenizer.json", R"({"model": {"type": "WordPiece", "vocab": {"[UNK]": 0}}})"}});
  EXPECT_EQ(Tokenizer(files).piece(0), "[UNK]");
  EXPECT_THAT(files.asked, UnorderedElementsAre("tokenizer_config.json", "tokenizer.json", "config.json"));
}

TEST(TokenizerFiles, ThatTheHubMayHaveAreNotReplacedByDefaults) {
  CachedFiles files(FileContents{{"vocab.txt", kVocabulary}});
  EXPECT_EQ(Tokenizer(files).piece(0), "[UNK]");
  for (const char* name :
       {"tokenizer_config.json", "tokenizer.json", "config.json", "special_tokens_map.json", "added_tokens.json"}) {
    files.unknown = name;
    EXPECT_THAT(error_of([&] { Tokenizer{files}; }), HasSubstr(name + ". The ids may depend on that file"s));
  }
}

// A tokenizer.json that loads, but for `change`: of two equal keys, the later counts.
std::string described(std::string_view change) {
  return fmt::format(R"({{"pre_tokenizer": {{"type": "BertPreTokenizer"}}, "model": {{"unk_token": "?",
      "continuing_subword_prefix": "##", "max_input_chars_per_word": 100, "vocab": {{"?": 0}}}}, {}}})",
                     change);
}

TEST(TokenizerFiles, AreRefusedWithTheCause) {
  const struct {
    std::string file, contents, message;
  } cases[] = {
      {"vocab.txt", "", R"(vocab.txt: the unknown token "[UNK]" is not among its 0 tokens)"},
      {"vocab.txt", "[UNK]\ncaf\xE9\n", "vocab.txt:2: the line is not UTF-8"},
      {"vocab.txt", "[UNK]\n" + std::string(2000, 'a'), "token 1: expected at most 1024 bytes, found 2000"},
      {"vocab.txt", "[UNK]\r\n\r\na\r\n", "vocab.txt:2: expected a token, found an empty line"},
      {"vocab.txt", "My vocabulary\n[UNK]\n", "vocab.txt:1: expected a token, found a line with a space"},
      {"config.json", R"({"vocab_size": 10})", "at most 10 tokens (vocab_size in config.json), found 11"},
      {"config.json", R"({"model_type": "mpnet"})", R"(found "mpnet". This kind of tokenizer is not supported)"},
      {"tokenizer_config.json", "[]", "tokenizer_config.json: expected an object, found a list"},
      {"tokenizer_config.json", R"({"tokenizer_class": "BertJapaneseTokenizer"})", "is not supported"},
      {"tokenizer_config.json", R"({"tokenizer_class": "PreTrainedTokenizerFast"})", "has no tokenizer.json"},
      {"tokenizer_config.json", R"({"do_lower_case": "no"})", R"("do_lower_case": expected true or false, found "no")"},
      {"tokenizer_config.json", R"({"cls_token": null})", R"("cls_token" is empty)"},
      {"tokenizer_config.json", R"({"mask_token": 4})", R"("mask_token": expected an object, found 4)"},
      {"tokenizer_config.json", R"({"model_max_length": -1})", "expected a positive number, found -1"},
      {"tokenizer_config.json", R"({"truncation_side": "up"})", R"(expected "left" or "right")"},
      {"tokenizer_config.json", R"({"fix_mistral_regex": true})", R"("fix_mistral_regex": expected false)"},
      {"tokenizer_config.json", R"({"fast_tokenizer_files": ["a"]})", R"("fast_tokenizer_files": expected nothing)"},
      {"tokenizer_config.json", R"({"added_tokens_decoder": {"x": {}}})", "expected a token under its id"},
      {"added_tokens.json", R"({"<new>": -3})", R"(added_tokens.json: "<new>": expected a whole number)"},
      {"tokenizer.json", R"({"model": {"vo)", "tokenizer.json: not valid JSON"},
      {"tokenizer.json", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 466062\n", "LFS"},
      {"tokenizer.json", described(R"("model": {"type": "WordLevel"})"), R"(found "WordLevel")"},
      {"tokenizer.json", described(R"("model": {"vocab": [["a", 0]]})"), "expected Metaspace before Unigram"},
      {"tokenizer.json", described(R"("model": {"type": "WordPiece", "vocab": {"a": 1.5}})"), R"("model.vocab.a")"},
      {"tokenizer.json", described(R"("normalizer": {"type": "NFKC"})"),
       R"(or NFC or Prepend or Replace, found "NFKC")"},
      {"tokenizer.json", described(R"("pre_tokenizer": {"type": "ByteLevel"})"),
       "no ByteLevel or Metaspace before WordPiece"},
      {"tokenizer.json", described(R"("post_processor": {"type": "Other"})"), R"(found "Other")"},
      {"tokenizer.json", described(R"("post_processor": {"type": "TemplateProcessing"})"), "has each text once"},
      {"tokenizer.json", described(R"("post_processor": {"type": "BertProcessing"})"), "a token and its id"},
      {"tokenizer.json", described(R"("added_tokens": [{"id": 1}])"), R"("added_tokens[0].content")"},
  };
  for (const auto& c : cases) {
    FileContents files{{"vocab.txt", kVocabulary}};
    files[c.file] = c.contents;
    EXPECT_THAT(error_of([&] { tokenizer_of(files); }), HasSubstr(c.message));
  }
  EXPECT_THAT(error_of([] { tokenizer_of({}); }), HasSubstr("has no tokenizer.json or vocabulary file"));
}

TEST(TokenizerFiles, WithStagesThatCannotBeFollowedAreRefused) {
  const auto steps = [](std::string_view stage, std::string_view key, const std::vector<std::string>& all) {
    return fmt::format(R"("{}": {{"type": "Sequence", "{}": [{}]}})", stage, key, fmt::join(all, ","));
  };
  const auto split = [](std::string_view regex, std::string_view behavior = "Isolated") {
    return fmt::format(R"("pre_tokenizer": {{"type": "Split", "pattern": {{"Regex": "{}"}}, "behavior": "{}"}})", regex,
                       behavior);
  };
  const std::string fuse = R"({"type": "Fuse"})", bytes = R"({"type": "ByteLevel"})";
  const std::string lengthen = R"({"type": "Replace", "pattern": {"String": "aa"}, "content": "aaa"})";
  const std::pair<std::string, std::string> cases[] = {
      {split("a", "Kept"), "expected Removed or Isolated"},
      {split("(a"), "tokenizer.json: PCRE2 cannot apply a regular expression: missing closing parenthesis"},
      {split("(a+)+b|(a|aa)+$"), "match limit exceeded"},
      {split(R"(\\w+)"), R"("\w" in a regular expression is not supported)"},
      {split(R"(\\p{Han})"), R"("\p{Han}" in a)"},
      {split(R"(a\\K)"), R"("\K" in a)"},
      {split("[a&&b]"), R"("&&" in a)"},
      {split("a{1,2}+"), R"("}+" in a)"},
      {split("(?m).a"), R"("(?m" in a)"},
      {R"("normalizer": {"type": "Replace", "pattern": {"String": ""}, "content": ""})", "a string that is not empty"},
      {R"("decoder": {"type": "Strip", "content": "ab"})", "expected one character"},
      {steps("pre_tokenizer", "pretokenizers", {bytes, R"({"type": "Digits"})"}), "no step after ByteLevel"},
      {steps("normalizer", "normalizers", {4, lengthen}), "at most 64 times as long"},
      {steps("post_processor", "processors", {bytes, bytes}), "one that trims offsets"},
      {steps("decoder", "decoders", {17, fuse}), "at most 16 steps"},
      {steps("decoder", "decoders", {fuse, lengthen}), "one character, after Fuse"},
      {steps("decoder", "decoders", {fuse, R"({"type": "ByteFallback"})"}), R"(or Fuse, found "ByteFallback")"},
  };
  for (const auto& c : cases) {
    const auto use = [&] {
      tokenizer_of({{"tokenizer.json", described(c.first)}}).encode(std::string(60, 'a') + "!b");
    };
    EXPECT_THAT(error_of(use), HasSubstr(c.second));
  }
}

TEST(TokenizerFiles, OfByteLevelKeepTheirStagesThoughTheyNameLlamasClass) {
  const Tokenizer tokenizer = tokenizer_of({{"tokenizer_config.json", R"({"tokenizer_class": "LlamaTokenizerFast"})"},
                                            {"tokenizer.json", R"({"pre_tokenizer": {"type": "ByteLevel"},
                                               "model": {"vocab": {"a": 0, "\u0120": 1}, "merges": []}})"}});
  EXPECT_EQ(ids_of(tokenizer.encode("a a")), (Ids{1, 0, 1, 0}));
}

TEST(ChatTemplates, ComeFromTheirOwnFilesBeforeTheConfig) {
  using Sources = std::map<std::string, std::string>;
  const std::string listed =
      R"({"chat_template": [{"name": "default", "template": "a"}, {"name": "rag", "template": "b"}]})";
  EXPECT_EQ(read_chat_templates(CachedFiles(FileContents{{"tokenizer_config.json", listed}})),
            (Sources{{"default", "a"}, {"rag", "b"}}));
  CachedFiles files(FileContents{{"tokenizer_config.json", listed}});
  files.unknown = "chat_template.jinja";
  EXPECT_THAT(error_of([&] { read_chat_templates(files); }), HasSubstr("The prompt may depend on that file"));
  files.folder.write("chat_template.jinja", "c");
  EXPECT_EQ(read_chat_templates(files), (Sources{{"default", "c"}}));
  files.folder.write("chat_template.jinja", "\xE9");
  EXPECT_THAT(error_of([&] { read_chat_templates(files); }),
              HasSubstr("chat_template.jinja: the template is not UTF-8"));
}

TEST(TokenizerFiles, AWordListKeepsItsIdsHoweverItsLinesEnd) {
  for (const char* list : {"[UNK]\ra\rb", "\uFEFF[UNK]\r\na\r\nb\r\n\r\n", "[UNK] \na\t\nb\n \n\n"}) {
    const Tokenizer tokenizer = tokenizer_of({{"vocab.txt", list}, {"config.json", R"({"vocab_size": 3})"}});
    EXPECT_EQ(ids_of(tokenizer.encode("b a [CLS]", {}, kBare)), (Ids{2, 1, 5})) << list;  // After [SEP] and [PAD].
  }
  const Tokenizer with_gap = tokenizer_of({{"vocab.txt", "[UNK]\n\nb"}, {"config.json", R"({"vocab_size": 3})"}});
  EXPECT_EQ(ids_of(with_gap.encode("b", {}, kBare)), Ids{2});
}

std::string error_with(FileContents files, const std::string& name, const std::string& contents) {
  files[name] = contents;
  return error_of([&] { tokenizer_of(files); });
}

TEST(TokenizerFiles, OfBytePairsAreRefusedWithTheCause) {
  const auto model = [](std::string_view keys) {
    return fmt::format(R"({{"pre_tokenizer": {{"type": "ByteLevel"}}, "model": {{"vocab": {{"a": 0, "aa": 1}}, {}}}}})",
                       keys);
  };
  const struct {
    std::string file, contents, message;
  } cases[] = {
      {"merges.txt", "#version: 0.2\nt h\nth\n", "merges.txt:3: expected two tokens that are in the vocabulary"},
      {"merges.txt", "q q\n", "merges.txt:1: expected two tokens"},
      {"merges.txt", "t \xC4", "merges.txt:1: the line is not UTF-8"},
      {"merges.txt", "", "merges.txt: expected merges, found none"},
      {"merges.txt", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 456318\n", "LFS"},
      {"vocab.json", R"({"a": 0, "b)", "vocab.json: not valid JSON"},
      {"vocab.json", R"(["a"])", "vocab.json: expected an object, found a list"},
      {"vocab.json", R"({"a": -1})", R"(vocab.json: "a": expected a whole number)"},
      {"tokenizer.json", model(R"("merges": ["a a", "a b"])"), R"("model.merges[1]": expected two tokens)"},
      {"tokenizer.json", model(R"("merges": [["a"]])"), R"("model.merges[0]": expected a pair of tokens)"},
      {"tokenizer.json", model(R"("merges": [], "dropout": 0.1)"), "is not supported"},
      {"tokenizer.json", model(R"("merges": [], "end_of_word_suffix": "</w>")"), "is not supported"},
      {"tokenizer.json", model(R"("merges": [], "unk_token": "b")"), "null, or a token that is in the vocabulary"},
  };
  for (const auto& c : cases) EXPECT_THAT(error_with(gpt2_files(), c.file, c.contents), HasSubstr(c.message));
  EXPECT_THAT(error_with({}, "vocab.json", "{}"), HasSubstr("has no tokenizer.json or merges.txt"));
}

TEST(TokenizerFiles, OfSentencePieceAreRefusedWithTheCause) {
  const std::string whole = tokenizer_fixture("unigram.model");
  const auto mapped = [](std::string_view base64) {
    return fmt::format(R"({{"model": {{"vocab": []}}, "normalizer": {{"precompiled_charsmap": "{}"}}}})", base64);
  };
  const struct {
    std::string file, contents, message;
  } cases[] = {
      {"spiece.model", "", "spiece.model: not a SentencePiece model"},
      {"spiece.model", "<!DOCTYPE html>", "spiece.model: not a SentencePiece model"},
      {"spiece.model", whole.substr(0, whole.size() / 2), "spiece.model: not a SentencePiece model"},
      {"spiece.model", whole + "\x12\x02\x18\x02", "of the unigram type"},  // A trainer_spec that says BPE.
      {"spiece.model", whole + "\x12\x02\x18\x03", "of the unigram or BPE type"},
      {"spiece.model", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 791656\n", "LFS"},
      {"tokenizer.json", R"({"model": {"vocab": {}, "merges": []}})", "expected Unigram for this class"},
      {"tokenizer.json", R"({"model": {"vocab": [["a", "b"]]}})", "expected a token and its score"},
      {"tokenizer.json", R"({"model": {"vocab": [["a", 0]]}})", "expected the unknown token at id 2"},
      {"tokenizer.json", R"({"model": {"vocab": [["a", 0], ["b", 0], ["c", 1e99]]}})", "expected a finite score"},
      {"tokenizer.json", mapped("?"), "expected base64"},
      {"tokenizer.json", mapped("/wAAAAAA"), "precompiled_charsmap is damaged"},
      {"tokenizer_config.json", R"({"tokenizer_class": "T5Tokenizer", "extra_ids": 999999})", "at most 100000"},
  };
  for (const auto& c : cases) EXPECT_THAT(error_with(t5_files(), c.file, c.contents), HasSubstr(c.message));
}

TEST(TokenizerFilesProperty, WithChangedBytesStillWorkOrAreNamed) {
  const auto index_below = [](size_t count) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, count));
  };
  for (const std::string name : {"spiece.model", "tokenizer.model", "vocab.json", "merges.txt"}) {
    EXPECT_TRUE(rc::check([&] {
      FileContents files = name == "spiece.model"      ? t5_files()
                           : name == "tokenizer.model" ? llama_files()
                                                       : gpt2_files();
      std::string& bytes = files.at(name);
      for (int i = 0; i < 2; ++i) bytes[index_below(bytes.size())] = static_cast<char>(index_below(256));
      const std::string message = error_of([&] {
        const Tokenizer tokenizer = tokenizer_of(files);
        tokenizer.decode(ids_of(tokenizer.encode("the \uFB01ne cafe\u0301\u2026\t\u200B\uFF21")));
      });
      RC_ASSERT(message == "(no error)" || message.find(name) != std::string::npos);
    }));
  }
}

}  // namespace
}  // namespace floorline::test
