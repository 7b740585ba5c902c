#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <numeric>

#include "tests/support/errors.h"
#include "tests/tokenizer/tokenizer_files.h"
#include "tokenizer/composition.h"
#include "tokenizer/decoding.h"
#include "tokenizer/split.h"
#include "tokenizer/unicode.h"

namespace floorline::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

enum Id { kUnk, kCls, kSep, kPad, kMask, kA, kB, kThenA, kThenB, kAb, kBang, kFirstAdded };  // In kVocabulary.

Tokenizer small_tokenizer(const std::string& config = "{}") {
  return tokenizer_of({{"vocab.txt", kVocabulary}, {"tokenizer_config.json", config}});
}

std::string repeated(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

TEST(Tokenizer, PadsOnTheRightAndMasksOnlyThePadding) {
  const Tokenizer tokenizer = small_tokenizer();
  const TensorMap batch = tokenizer.pad({{tokenizer.encode("[PAD]"), tokenizer.encode("a", "b")}});
  EXPECT_THAT(batch.at("input_ids").shape(), ElementsAre(2, 5));
  EXPECT_THAT(batch.at("input_ids").to_floats(), ElementsAre(kCls, kPad, kSep, kPad, kPad, kCls, kA, kSep, kB, kSep));
  EXPECT_THAT(batch.at("attention_mask").to_floats(), ElementsAre(1, 1, 1, 0, 0, 1, 1, 1, 1, 1));
  EXPECT_THAT(batch.at("token_type_ids").to_floats(), ElementsAre(0, 0, 0, 0, 0, 0, 0, 0, 1, 1));
  EXPECT_THAT(tokenizer.pad({}).at("input_ids").shape(), ElementsAre(0, 0));
}

TEST(Tokenizer, NamesThePieceOfAnId) {
  const Tokenizer tokenizer = small_tokenizer(R"({"extra_special_tokens": ["<new>"]})");
  EXPECT_EQ(tokenizer.piece(kThenA), "##a");
  EXPECT_EQ(tokenizer.piece(kFirstAdded), "<new>");
  EXPECT_EQ(tokenizer.piece(kFirstAdded + 1), "");
  EXPECT_EQ(tokenizer.piece(-1), "");
}

TEST(Tokenizer, CutsWordsOfUpToAHundredCharacters) {
  EXPECT_EQ(small_tokenizer().encode(repeated("á", 100)).size(), 102);
  EXPECT_THAT(ids_of(small_tokenizer().encode(repeated("á", 101))), ElementsAre(kCls, kUnk, kSep));
}

TEST(Tokenizer, RefusesBadText) {
  const Tokenizer tokenizer = small_tokenizer();
  EXPECT_THAT(error_of([&] { tokenizer.encode("caf\xE9"); }), HasSubstr("not UTF-8: byte 4 is 0xE9"));
  for (const char* text : {"\x80", "\xC0\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xF0\x9F\x98"}) {
    EXPECT_THAT(error_of([&] { tokenizer.encode("a", text); }), HasSubstr("not UTF-8"));
  }
  EXPECT_THAT(error_of([&] { tokenizer.encode(std::string(Tokenizer::kMostTextBytes + 1, 'a')); }),
              HasSubstr("expected at most 16777216 bytes"));
}

TEST(Tokenizer, RefusesALengthThatCannotBeReached) {
  const Tokenizer tokenizer = small_tokenizer();
  EXPECT_THAT(error_of([&] { tokenizer.encode("a", "b", {.max_length = 2}); }), HasSubstr("expected at least 3"));
  EXPECT_THAT(error_of([&] { tokenizer.encode("a a", "b", {.max_length = 5, .truncation = Truncation::kOnlySecond}); }),
              HasSubstr("leaves no room for a second"));
}

// Quadratic work on any of these would take hours.
TEST(Tokenizer, CopesWithLongRunsOfOneThing) {
  constexpr int kCount = 300'000;
  const Tokenizer tokenizer = small_tokenizer(
      R"({"added_tokens_decoder": {"11": {"content": "\t", "lstrip": true, "rstrip": true, "normalized": false}}})");
  const std::map<std::string, size_t> token_counts{{"a", 1},      {"\t", 1},         {"\u302E\U0001D165", 1},
                                                   {"\u0301", 0}, {"[PAD]", kCount}, {"[MAS", 2 * kCount}};
  for (const auto& [unit, count] : token_counts) {
    EXPECT_EQ(tokenizer.encode(repeated(unit, kCount)).size(), count + 2) << unit;
  }
}

TEST(Tokenizer, SubwordsSpellLongRunsOfOneThing) {
  const Tokenizer gpt2 = tokenizer_of(gpt2_files()), t5 = tokenizer_of(t5_files());
  for (const char* unit : {"the", "#", "0", " ", " \n", "\u0301", "\U0001F1EB"}) {
    const std::string text = repeated(unit, 100'000);
    EXPECT_TRUE(gpt2.decode(ids_of(gpt2.encode(text))) == text) << unit;
  }
  for (const char* unit : {"the", "#", "0"}) {
    const std::string text = repeated(unit, 100'000);
    EXPECT_TRUE(t5.decode(ids_of(t5.encode(text, {}, kBare))) == text) << unit;
  }
  for (const char* unknown : {"\u0301", "\U0001F1EB"}) {
    EXPECT_EQ(t5.decode(ids_of(t5.encode("a" + repeated(unknown, 100'000)))), "a<unk></s>");
  }
}

TEST(Tokenizer, OfLlamaAndQwenSpellLongRunsOfOneThing) {
  for (const Tokenizer& tokenizer : {tokenizer_of(llama_files()), tokenizer_of(qwen2_files())}) {
    for (const char* unit : {"the", "0", " ", " \n", "\u0316", "\U0001F1EB"}) {
      const std::string text = "#" + repeated(unit, 100'000) + "#";
      EXPECT_TRUE(tokenizer.decode(ids_of(tokenizer.encode(text))) == text) << unit;
    }
  }
  EXPECT_TRUE(compose_canonically(repeated("\u0301\u0316", 100'000)).text ==
              repeated("\u0316", 100'000) + repeated("\u0301", 100'000));
}

TEST(Tokenizer, PutsNothingAroundTheIdsOfASentencePieceModelWithNoClass) {
  const Tokenizer bare = tokenizer_of({{"tokenizer.model", tokenizer_fixture("unigram.model")}});
  const std::string text = "the \uFB01ne cat<sep> \u0416";
  EXPECT_EQ(ids_of(bare.encode(text)), ids_of(tokenizer_of(t5_files()).encode(text, {}, kBare)));
}

TEST(TextStream, HoldsBackACharacterUntilItIsWhole) {
  const Tokenizer tokenizer = tokenizer_of(gpt2_files());
  const Ids bytes = ids_of(tokenizer.encode("\U0001F600"));
  ASSERT_EQ(bytes.size(), 4);
  TextStream stream(tokenizer);
  std::vector<std::string> parts;
  for (const int32_t id : {bytes[0], bytes[1], bytes[2], bytes[3], bytes[3], bytes[0], bytes[1]}) {
    parts.push_back(stream.push(id));
  }
  EXPECT_THAT(parts, ElementsAre("", "", "", "\U0001F600", "\uFFFD", "", ""));
  EXPECT_EQ(stream.finish(), "\uFFFD");
}

TEST(TextStream, HoldsBackByteTokensUntilTheirRunEnds) {
  const Tokenizer tokenizer = tokenizer_of(llama_files());
  const Ids ids = ids_of(tokenizer.encode("the\u0416 the"));
  ASSERT_EQ(ids.size(), 4);
  TextStream stream(tokenizer);
  std::vector<std::string> parts;
  for (const int32_t id : {ids[0], ids[1], 9999, ids[2], ids[3], ids[1], ids[2], ids[1]})
    parts.push_back(stream.push(id));
  EXPECT_THAT(parts, ElementsAre("the", "", "", "", "\u0416 the", "", "", ""));
  EXPECT_EQ(stream.finish(), "\uFFFD\uFFFD\uFFFD");
  EXPECT_EQ(stream.push(ids[0]), " the");
}

TEST(TextStream, GivesEachWordAsItComes) {
  const Tokenizer tokenizer = small_tokenizer();
  TextStream stream(tokenizer);
  std::vector<std::string> parts;
  for (const int32_t id : Ids{kCls, kA, kThenB, kFirstAdded, -1, kB, kBang, kSep}) parts.push_back(stream.push(id));
  EXPECT_THAT(parts, ElementsAre("", "a", "b", "", "", " b", "!", ""));
  EXPECT_EQ(stream.finish(), "");
}

std::string random_text() {
  const std::vector<std::string> units{"a", "B", "á", "\u0301", " ", "\n", "!", "[MASK]", "[", "好", "한", "\u200B"};
  std::string text;
  for (const auto& unit : *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(units))) text += unit;
  return text;
}

TEST(TokenizerProperty, TextsJoinedByASpaceKeepTheirTokens) {
  const Tokenizer tokenizer = small_tokenizer();
  EXPECT_TRUE(rc::check([&] {
    const std::string first = random_text(), second = random_text();
    RC_ASSERT(ids_of(tokenizer.encode(first + " " + second, {}, kBare)) ==
              ids_of(tokenizer.encode(first, second, kBare)));
  }));
}

TEST(TokenizerProperty, AWordsBytesGiveItsTokensAgain) {
  const Tokenizer tokenizer = small_tokenizer();
  EXPECT_TRUE(rc::check([&] {
    const std::string text = random_text();
    std::map<int, Encoding> words;
    for (const Token& token : tokenizer.encode(text, {}, kBare)) words[token.word].push_back(token);
    for (const auto& [number, word] : words) {
      const std::string bytes = text.substr(word.front().begin, word.back().end - word.front().begin);
      RC_ASSERT(ids_of(tokenizer.encode(bytes, {}, kBare)) == ids_of(word));
    }
  }));
}

TEST(TokenizerProperty, TruncationFillsTheLengthAndKeepsTheSpecialTokens) {
  const Tokenizer tokenizer = small_tokenizer();
  EXPECT_TRUE(rc::check([&] {
    const std::string first = random_text(), second = random_text();
    const int length = *rc::gen::inRange(3, 60);
    const Encoding cut = tokenizer.encode(first, second, {.max_length = length});
    RC_ASSERT(cut.size() == std::min<size_t>(length, tokenizer.encode(first, second).size()));
    RC_ASSERT(std::ranges::count(cut, -1, &Token::segment) == 3);
  }));
}

TEST(TokenizerProperty, BytePairsGiveAnyTextBack) {
  const Tokenizer tokenizer = tokenizer_of(gpt2_files());
  EXPECT_TRUE(rc::check([&] {
    std::string text = random_text();
    for (const int code : *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 0x110000))) {
      if (code < 0xD800 || code > 0xDFFF) append_character(text, code);
    }
    RC_ASSERT(tokenizer.decode(ids_of(tokenizer.encode(text))) == text);
  }));
}

TEST(TokenizerProperty, ByteTokensGiveAnyTextBack) {
  const Tokenizer tokenizer = tokenizer_of(llama_files());
  EXPECT_TRUE(rc::check([&] {
    std::string text = "#" + random_text();  // A space at the start would count as the one that is added.
    for (const int code : *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 0x110000))) {
      if ((code < 0xD800 || code > 0xDFFF) && code != 0x2581) append_character(text, code);
    }
    RC_ASSERT(tokenizer.decode(ids_of(tokenizer.encode(text))) == text);
  }));
}

TEST(TokenizerProperty, QwenGivesADecomposedTextTheSameIds) {
  const Tokenizer tokenizer = tokenizer_of(qwen2_files());
  EXPECT_TRUE(rc::check([&] {
    const std::string text = random_text();
    std::string decomposed;
    for (size_t position = 0; position < text.size();) {
      for (const char32_t code : decomposition_of(next_character(text, position))) append_character(decomposed, code);
    }
    RC_ASSERT(ids_of(tokenizer.encode(decomposed)) == ids_of(tokenizer.encode(text)));
  }));
}

TEST(TokenizerProperty, ASplitThatRemovesNothingCoversTheText) {
  using enum SplitBehavior;
  const Pattern pattern = Pattern::regex(R"(\s|\p{Lu}*)");
  EXPECT_TRUE(rc::check([&](bool inverts) {
    const SplitBehavior behavior = *rc::gen::element(kIsolated, kMergedWithPrevious, kMergedWithNext, kContiguous);
    const std::string text = random_text();
    std::string joined;
    for (const Word& word : PatternSplitter{pattern, behavior, inverts}(text, /*is_start=*/true)) {
      RC_ASSERT(word.range.begin == joined.size() && word.range.begin < word.range.end);
      joined += word.range.of(text);
    }
    RC_ASSERT(joined == text);
  }));
}

TEST(TokenizerProperty, OffsetsRiseAndHoldWholeCharacters) {
  for (const Tokenizer& tokenizer : {small_tokenizer(), tokenizer_of(gpt2_files()), tokenizer_of(t5_files()),
                                     tokenizer_of(llama_files()), tokenizer_of(qwen2_files())}) {
    EXPECT_TRUE(rc::check([&] {
      const std::string text = random_text();
      const Encoding tokens = tokenizer.encode(text, {}, kBare);
      RC_ASSERT(std::ranges::is_sorted(tokens, {}, &Token::begin));
      for (const Token& token : tokens) {
        RC_ASSERT(token.begin < token.end && token.end <= text.size());
        RC_ASSERT(!find_invalid_utf8(text.substr(token.begin, token.end - token.begin)));
      }
    }));
  }
}

TEST(TextStreamProperty, PartsAreWholeCharactersAndJoinToTheDecodedText) {
  for (const Tokenizer& tokenizer :
       {small_tokenizer(), tokenizer_of(gpt2_files()), tokenizer_of(t5_files()), tokenizer_of(llama_files())}) {
    int32_t id_count = 0;
    while (!tokenizer.piece(id_count).empty()) ++id_count;
    EXPECT_TRUE(rc::check([&](bool skips_special_tokens) {
      const Ids ids = *rc::gen::container<Ids>(rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, id_count)));
      TextStream stream(tokenizer, skips_special_tokens);
      std::string joined;
      for (const int32_t id : ids) {
        const std::string part = stream.push(id);
        RC_ASSERT(!find_invalid_utf8(part));
        joined += part;
      }
      joined += stream.finish();
      RC_ASSERT(!find_invalid_utf8(joined));
      RC_ASSERT(joined == tokenizer.decode(ids, skips_special_tokens));
    }));
  }
}

TEST(TextStreamProperty, AFusedTextIsStrippedAlikeWhereverItIsCut) {
  const std::vector<std::string> units{"", "-", "--", "a", "-a-"};
  EXPECT_TRUE(rc::check([&] {
    Stripper whole{.character = "-", .from_start = 2, .from_end = 3}, fused = whole;
    fused.is_fused = true;
    std::vector<std::string> parts = *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(units));
    std::vector<std::string> text{std::accumulate(parts.begin(), parts.end(), std::string())};
    whole(text, /*are_last=*/true);
    fused(parts, /*are_last=*/true);
    RC_ASSERT(std::accumulate(parts.begin(), parts.end(), std::string()) == text[0]);
  }));
}

TEST(TextStreamProperty, SpacesAreClosedAlikeWhereverTheTextIsCut) {
  const std::vector<std::string> units{" ", "'", "n", "t", "s", "ve", "."};
  EXPECT_TRUE(rc::check([&] {
    SpaceCloser closer;
    std::string text, closed;
    for (const auto& unit : *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(units))) {
      text += unit;
      closed += closer.pass(unit, /*is_last=*/false);
    }
    closed += closer.pass("", /*is_last=*/true);
    RC_ASSERT(closed == SpaceCloser().pass(text, /*is_last=*/true));
  }));
}

}  // namespace
}  // namespace floorline::test
