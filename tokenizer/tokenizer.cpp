#include "tokenizer/tokenizer.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "tokenizer/byte_level.h"
#include "tokenizer/pipeline.h"
#include "tokenizer/truncation.h"
#include "tokenizer/unicode.h"

namespace floorline {
namespace {

void check_text(std::string_view text) {
  if (text.size() > Tokenizer::kMostTextBytes) {
    fail("text: expected at most {} bytes, found {}. Split it.", Tokenizer::kMostTextBytes, text.size());
  }
  if (const auto position = find_invalid_utf8(text)) {
    fail("the text is not UTF-8: byte {} is 0x{:02X}. Convert it to UTF-8.", *position + 1,
         static_cast<uint8_t>(text[*position]));
  }
}

int next_word(const Encoding& tokens) { return tokens.empty() ? 0 : tokens.back().word + 1; }

// Appends the tokens of a stretch with no raw added token in it, which starts at `offset` in its segment.
void encode_stretch(const TokenizerPipeline& pipeline, std::string_view text, size_t offset, Encoding& tokens) {
  const NormalizedText normalized = pipeline.normalizer(text);
  const auto append_word = [&](std::span<const Piece> pieces, size_t start, uint32_t gained_bytes) {
    const int word = next_word(tokens);
    // A space that the word has gained counts as its first character.
    const auto origin = [&](uint32_t i) { return normalized.origins[start + i - std::min(i, gained_bytes)]; };
    for (const auto& [id, range] : pieces) {
      tokens.push_back({.id = id,
                        .word = word,
                        .begin = offset + origin(range.begin).begin,
                        .end = offset + origin(range.end - 1).end});
    }
  };
  std::vector<Piece> pieces;
  std::string spaced;
  for (const auto& [range, id] : pipeline.normalized_tokens.split(normalized.text)) {
    if (id) {
      append_word({{Piece{*id, range}}}, 0, 0);
      continue;
    }
    const std::string_view section = range.of(normalized.text);
    const bool is_start = offset + normalized.origins[range.begin].begin == 0;
    for (const Word& word : pipeline.pre_tokenizer(section, is_start)) {
      const std::string_view letters = word.range.of(section);
      pipeline.model(pipeline.vocabulary, word.gains_space ? spaced.assign(1, ' ').append(letters) : letters, pieces);
      append_word(pieces, range.begin + word.range.begin, word.gains_space ? 1 : 0);
    }
  }
}

Encoding encode_segment(const TokenizerPipeline& pipeline, std::string_view text) {
  check_text(text);
  Encoding tokens;
  tokens.reserve(text.size() + 1);  // Far more than most texts need, but pages that stay untouched cost nothing.
  for (const auto& [range, id] : pipeline.raw_tokens.split(text)) {
    if (id) {
      tokens.push_back({.id = *id, .word = next_word(tokens), .begin = range.begin, .end = range.end});
    } else {
      encode_stretch(pipeline, range.of(text), range.begin, tokens);
    }
  }
  return tokens;
}

std::string_view piece_of(const TokenizerPipeline& pipeline, int32_t id) {
  const std::string_view added = pipeline.added_vocabulary.piece(id);
  return added.empty() ? pipeline.vocabulary.piece(id) : added;
}

// How many characters at one end of a byte-level token are spaces.
size_t count_spaces(std::string_view spelling, bool at_end) {
  size_t count = 0;
  for (size_t position = at_end ? spelling.size() : 0; at_end ? position > 0 : position < spelling.size(); ++count) {
    const char32_t code = at_end ? previous_character(spelling, position) : next_character(spelling, position);
    if (code != character_for_byte(' ') && !is_space(code)) break;
  }
  return count;
}

void trim_offsets(const TokenizerPipeline& pipeline, const std::array<std::string_view, 2>& texts, Encoding& tokens) {
  int previous_segment = -1;
  for (Token& token : tokens) {
    const bool is_first = std::exchange(previous_segment, token.segment) != token.segment || token.begin == 0;
    if (token.segment < 0) continue;
    const std::string_view text = texts[token.segment];
    const bool is_added = !pipeline.added_vocabulary.piece(token.id).empty();  // With the spaces that it took in.
    const std::string_view spelling =
        is_added ? text.substr(token.begin, token.end - token.begin) : pipeline.vocabulary.piece(token.id);
    size_t leading = count_spaces(spelling, /*at_end=*/false), trailing = count_spaces(spelling, /*at_end=*/true);
    if (is_first && leading == 1 && pipeline.post_processor.keeps_first_space) leading = 0;
    for (; leading > 0 && token.begin < token.end; --leading) next_character(text, token.begin);
    for (; trailing > 0 && token.begin < token.end; --trailing) previous_character(text, token.end);
  }
}

}  // namespace

Tokenizer::Tokenizer(const ModelFiles& files, const TokenizerOptions& options)
    : pipeline_(std::make_unique<TokenizerPipeline>(load_pipeline(files, options))) {}
Tokenizer::Tokenizer(Tokenizer&&) noexcept = default;
Tokenizer& Tokenizer::operator=(Tokenizer&&) noexcept = default;
Tokenizer::~Tokenizer() = default;

Encoding Tokenizer::encode(std::string_view text, std::optional<std::string_view> pair,
                           const EncodeOptions& options) const {
  std::vector<Encoding> segments;
  segments.push_back(encode_segment(*pipeline_, text));
  if (pair) segments.push_back(encode_segment(*pipeline_, *pair));
  Encoding tokens = pipeline_->post_processor.join(segments, options.add_special_tokens);
  if (options.max_length) truncate(tokens, *options.max_length, options.truncation);
  if (pipeline_->post_processor.trims_offsets) trim_offsets(*pipeline_, {text, pair.value_or("")}, tokens);
  return tokens;
}

void Tokenizer::truncate(Encoding& tokens, int max_length, Truncation truncation) const {
  cut_to_length(tokens, max_length, truncation, pipeline_->cuts_from_start);
}

TensorMap Tokenizer::pad(std::span<const Encoding> encodings, int32_t vocabulary_size) const {
  size_t longest = 0;
  for (const Encoding& encoding : encodings) longest = std::max(longest, encoding.size());

  const size_t count = encodings.size() * longest;
  // Padding is masked, so any id serves where the tokenizer names none, or one that was added without the model.
  const int32_t pad_id = pipeline_->pad_id.value_or(0);
  std::vector<int64_t> ids(count, pad_id < vocabulary_size ? pad_id : 0), mask(count), type_ids(count);
  for (size_t row = 0; row < encodings.size(); ++row) {
    size_t index = row * longest;
    for (const Token& token : encodings[row]) {
      ids[index] = token.id;
      mask[index] = 1;
      type_ids[index++] = token.type_id;
    }
  }
  const Shape shape{std::ssize(encodings), static_cast<int64_t>(longest)};
  return {{"input_ids", Tensor(shape, ids)},
          {"attention_mask", Tensor(shape, mask)},
          {"token_type_ids", Tensor(shape, type_ids)}};
}

std::string Tokenizer::decode(std::span<const int32_t> ids, bool skip_special_tokens) const {
  TextStream stream(*this, skip_special_tokens);
  std::string text;
  for (const int32_t id : ids) text += stream.push(id);
  return text += stream.finish();
}

std::string_view Tokenizer::piece(int32_t id) const { return piece_of(*pipeline_, id); }
bool Tokenizer::is_special(int32_t id) const { return pipeline_->special_ids.contains(id); }
bool Tokenizer::gives_type_ids() const { return pipeline_->gives_type_ids; }
const TokenRoles& Tokenizer::roles() const { return pipeline_->roles; }
std::optional<int32_t> Tokenizer::mask_id() const { return pipeline_->mask_id; }
std::optional<int> Tokenizer::model_max_length() const { return pipeline_->model_max_length; }

TextStream::TextStream(const Tokenizer& tokenizer, bool skip_special_tokens)
    : pipeline_(tokenizer.pipeline_.get()),
      skips_special_tokens_(skip_special_tokens),
      decoders_(pipeline_->decoders) {}

std::string TextStream::push(int32_t id) {
  const std::string_view piece = piece_of(*pipeline_, id);
  if (piece.empty() || (skips_special_tokens_ && pipeline_->special_ids.contains(id))) return {};
  return take_text({std::string(piece)}, /*are_last=*/false);
}

std::string TextStream::finish() { return take_text({}, /*are_last=*/true); }

std::string TextStream::take_text(std::vector<std::string> pieces, bool are_last) {
  for (const Decoder& decoder : decoders_) decoder(pieces, are_last);
  std::string text;
  for (const std::string& piece : pieces) text += piece;
  return text;
}

}  // namespace floorline
