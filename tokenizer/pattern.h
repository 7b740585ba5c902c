#pragma once

#include <memory>

#include "tokenizer/stages.h"

struct pcre2_real_code_8;

namespace floorline {

class Setting;

// A string or a regular expression to look for. Threads may share one.
class Pattern {
 public:
  // tokenizer.json's {"String": ...} or {"Regex": ...}.
  static Pattern read(const Setting& pattern);

  static Pattern literal(std::string text);

  // In Oniguruma's syntax, as in the tokenizers library. Refuses what PCRE2 would take to mean something else.
  static Pattern regex(std::string_view expression, std::string source = "the tokenizer");

  // From the left, and not overlapping. Those of a regular expression may be empty.
  std::vector<ByteRange> matches(std::string_view text) const;

 private:
  std::string literal_;
  std::shared_ptr<const pcre2_real_code_8> code_;  // Null for a literal.
  std::string source_;                             // For messages.
};

}  // namespace floorline
