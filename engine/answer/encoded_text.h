#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/models/source.h"
#include "tokenizer/tokenizer.h"

namespace floorline {

struct TextInput {
  std::string text;
  std::optional<std::string> pair;
  std::optional<std::string> label;  // The file's "label" column or key, if it has one.
  std::string origin;                // "reviews.csv:17", for messages.
};

std::unique_ptr<Tokenizer> load_tokenizer(const ModelSource& source, const TextFormat& format);

// Tokenizer::encode, with the input's origin in any error.
Encoding encode(const Tokenizer& tokenizer, const TextInput& input, bool add_special_tokens = true);

// The prompt of that name, or else the default one, which may be empty.
std::string choose_prompt(const TextFormat& format, const std::optional<std::string>& name);

// What is left of an input that was too long.
struct Cut {
  int64_t tokens = 0;  // That it had.
  int64_t kept_tokens = 0;
  std::string text;
  std::optional<std::string> pair;
};

// "cut to 256 of 302 tokens: " and what was read, with the middle of a long text left out.
std::string describe(const Cut& cut);

// The part of a question's context that one row of a batch holds: all but these tokens.
struct Window {
  int skipped_before = 0;
  int skipped_after = 0;
};

struct EncodedText {
  TextInput input;  // With any prompt.
  Encoding tokens;
  std::unique_ptr<Cut> cut;  // Null if it is whole.
  std::vector<Window> windows{{}};
};

struct TextOptions {
  bool truncate = false;
  bool in_windows = true;  // If not, a question's context is cut or refused as any text is.
  int new_tokens = 0;      // That each input must leave room for.
  std::optional<std::string> prompt_name;
  bool add_special_tokens = true;
};

// Throws if the network cannot take it.
EncodedText encode_for(const Network& network, const Tokenizer& tokenizer, TextInput input, const TextOptions& options);

}  // namespace floorline
