#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/stages.h"
#include "weights/model_files.h"
#include "weights/tensor.h"

namespace floorline {

struct TokenizerPipeline;

struct Token {
  int32_t id = 0;
  int32_t type_id = 0;
  int segment = -1;  // 0 in the text, 1 in its pair, -1 for a token that the tokenizer put around them.
  int word = -1;     // Pieces of one word share a number within their segment.
  size_t begin = 0;  // The bytes of its segment's text that it stands for.
  size_t end = 0;
};

using Encoding = std::vector<Token>;

// Tokens by the part they play, under transformers' names: "mask_token" is "[MASK]".
using TokenRoles = std::map<std::string, std::string, std::less<>>;

enum class Truncation { kLongestFirst, kOnlySecond };  // As in transformers.

struct EncodeOptions {
  bool add_special_tokens = true;
  std::optional<int> max_length;  // Special tokens included. Without it, nothing is cut.
  Truncation truncation = Truncation::kLongestFirst;
};

struct TokenizerOptions {
  bool lowercase = false;  // Before its own normalizer, as sentence-transformers does.
};

// Text to ids and back, as transformers does it. Any number of threads may share one.
class Tokenizer {
 public:
  static constexpr size_t kMostTextBytes = 16UL << 20;

  // From tokenizer.json or the older files, with the settings in tokenizer_config.json and its companions.
  explicit Tokenizer(const ModelFiles& files, const TokenizerOptions& options = {});
  Tokenizer(Tokenizer&&) noexcept;
  Tokenizer& operator=(Tokenizer&&) noexcept;
  ~Tokenizer();

  // Throws on text that is not UTF-8 or is past kMostTextBytes, and where truncation cannot reach max_length.
  Encoding encode(std::string_view text, std::optional<std::string_view> pair = {},
                  const EncodeOptions& options = {}) const;

  // Cuts an encoding as EncodeOptions::max_length would have.
  void truncate(Encoding& tokens, int max_length, Truncation truncation) const;

  // input_ids, attention_mask and token_type_ids, each [encodings, longest], padded on the right with an id that a
  // model of this vocabulary has.
  TensorMap pad(std::span<const Encoding> encodings, int32_t vocabulary_size = INT32_MAX) const;

  // Always UTF-8: bytes that make no character become U+FFFD. An id that the vocabulary lacks gives nothing.
  std::string decode(std::span<const int32_t> ids, bool skip_special_tokens = false) const;

  std::string_view piece(int32_t id) const;  // The vocabulary's entry, or empty for an id that it lacks.
  bool is_special(int32_t id) const;
  bool gives_type_ids() const;  // Whether transformers hands them to the model.
  const TokenRoles& roles() const;
  std::optional<int32_t> mask_id() const;
  std::optional<int> model_max_length() const;

 private:
  friend class TextStream;

  std::unique_ptr<const TokenizerPipeline> pipeline_;
};

// Decodes ids as they come. What it returns, joined, is what Tokenizer::decode gives for them all.
class TextStream {
 public:
  explicit TextStream(const Tokenizer& tokenizer, bool skip_special_tokens = true);  // Which must outlive it.

  std::string push(int32_t id);  // The text that no later id can change: whole characters only.
  std::string finish();          // The rest. Later ids continue the text, so they keep their first space.

 private:
  std::string take_text(std::vector<std::string> pieces, bool are_last);

  const TokenizerPipeline* pipeline_;
  bool skips_special_tokens_;
  std::vector<Decoder> decoders_;
};

}  // namespace floorline
