#include "tokenizer/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.h"
#include "tokenizer/setting.h"
#include "tokenizer/unicode.h"

namespace floorline {
namespace {

// Spelled out because PCRE2's \s has U+180E too.
constexpr std::string_view kSpaceClass = R"(\t-\r\x85\p{Z})";
constexpr std::string_view kNonSpaceClass = R"(\x00-\x08\x0E-\x1F\x7F-\x84\x86-\x9F\p{L}\p{M}\p{N}\p{P}\p{S})"
                                            R"(\p{Cf}\p{Co}\p{Cn})";
constexpr std::string_view kCommonGroups[] = {"(?:", "(?i:", "(?=", "(?!", "(?<=", "(?<!", "(?>"};

// Copies what the two libraries read alike, and rewrites \s, \S and \d.
class Translation {
 public:
  Translation(std::string_view expression, std::string_view source) : rest_(expression), source_(source) {
    while (!rest_.empty()) rest_.front() == '\\' ? take_escape() : in_class_ ? take_member() : take_other();
  }

  const std::string& text() const { return text_; }

 private:
  [[noreturn]] void refuse(size_t bytes) const {
    while (bytes < rest_.size() && is_continuation_byte(rest_[bytes])) ++bytes;
    fail("{}: \"{}\" in a regular expression is not supported. Pass the ids with --tensors.", source_,
         rest_.substr(0, bytes));
  }

  void copy(size_t bytes) {
    text_ += rest_.substr(0, bytes);
    rest_.remove_prefix(std::min(bytes, rest_.size()));
  }

  void take_escape() {
    const char kind = rest_.size() > 1 ? rest_[1] : '\0';
    if (kind == 'p' || kind == 'P' || kind == 'x') {
      // Only general categories: PCRE2 gives a script the characters that it shares with others too.
      const size_t end = rest_.find('}');
      if (!rest_.substr(2).starts_with('{') || end == rest_.npos) refuse(2);
      if (kind != 'x' && end > 5) refuse(end + 1);
      return copy(end + 1);
    }
    if (kind == 's') {
      text_ += in_class_ ? std::string(kSpaceClass) : fmt::format("[{}]", kSpaceClass);
    } else if (kind == 'S') {
      text_ += in_class_ ? std::string(kNonSpaceClass) : fmt::format("[^{}]", kSpaceClass);
    } else if (kind == 'd' || kind == 'D') {
      text_ += kind == 'd' ? R"(\p{Nd})" : R"(\P{Nd})";
    } else {
      if (std::isalnum(static_cast<uint8_t>(kind)) && !std::ranges::count(std::string_view("fnrtAz"), kind)) refuse(2);
      return copy(2);
    }
    rest_.remove_prefix(2);
  }

  void take_member() {
    if (rest_.starts_with('[') || rest_.starts_with("&&")) refuse(2);  // Classes nest and intersect in Oniguruma.
    in_class_ = !rest_.starts_with(']');
    copy(1);
  }

  void take_other() {
    if (rest_.starts_with('[')) {
      in_class_ = true;
      copy(rest_.starts_with("[^") ? 2 : 1);
      if (rest_.starts_with(']')) copy(1);
      return;
    }
    const auto starts = [&](std::string_view start) { return rest_.starts_with(start); };
    if (starts("(*") || (starts("(?") && std::ranges::none_of(kCommonGroups, starts))) refuse(3);
    if (starts("{,") || starts("}+") || starts("}?")) refuse(2);
    copy(1);
  }

  std::string_view rest_;
  std::string_view source_;
  std::string text_;
  bool in_class_ = false;
};

[[noreturn]] void fail_in_pcre2(std::string_view source, int status) {
  std::array<PCRE2_UCHAR, 256> reason{};
  pcre2_get_error_message(status, reason.data(), reason.size());
  fail("{}: PCRE2 cannot apply a regular expression: {}. Pass the ids with --tensors.", source,
       reinterpret_cast<const char*>(reason.data()));
}

struct MatchMemory {
  std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data{pcre2_match_data_create(1, nullptr),
                                                                           pcre2_match_data_free};
  std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> context{pcre2_match_context_create(nullptr),
                                                                                    pcre2_match_context_free};
};

}  // namespace

Pattern Pattern::read(const Setting& pattern) {
  if (pattern.has("Regex")) return regex(pattern["Regex"].text(), pattern.file());
  if (pattern["String"].text().empty()) pattern["String"].refuse("a string that is not empty");
  return literal(pattern["String"].text());
}

Pattern Pattern::literal(std::string text) {
  Pattern pattern;
  pattern.literal_ = std::move(text);
  return pattern;
}

Pattern Pattern::regex(std::string_view expression, std::string source) {
  const Translation translation(expression, source);
  int status = 0;
  PCRE2_SIZE place = 0;
  pcre2_code* const code =
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(translation.text().data()), translation.text().size(),
                    PCRE2_UTF | PCRE2_MULTILINE | PCRE2_NO_AUTO_CAPTURE, &status, &place, nullptr);
  if (!code) fail_in_pcre2(source, status);
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // Where that is not allowed, pcre2_match interprets.
  Pattern pattern;
  pattern.code_ = std::shared_ptr<pcre2_code>(code, pcre2_code_free);
  pattern.source_ = std::move(source);
  return pattern;
}

std::vector<ByteRange> Pattern::matches(std::string_view text) const {
  std::vector<ByteRange> found;
  if (!code_) {
    for (size_t begin = 0; (begin = text.find(literal_, begin)) != text.npos; begin += literal_.size())
      found.push_back(byte_range(begin, begin + literal_.size()));
    return found;
  }
  thread_local const MatchMemory memory;
  if (!memory.data || !memory.context) fail_in_pcre2(source_, PCRE2_ERROR_NOMEMORY);
  // Enough to go back over a run as long as the text a few times, and too few for a search that explodes.
  pcre2_set_match_limit(memory.context.get(), std::min<size_t>(100'000 + 16 * text.size(), UINT32_MAX));
  const PCRE2_SIZE* const ends = pcre2_get_ovector_pointer(memory.data.get());
  for (size_t position = 0; !text.empty();) {
    const int status = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), position,
                                   PCRE2_NO_UTF_CHECK, memory.data.get(), memory.context.get());
    if (status == PCRE2_ERROR_NOMATCH) break;
    if (status < 0) fail_in_pcre2(source_, status);
    // An empty match does not count where the last one ended.
    if (found.empty() || ends[1] > found.back().end) found.push_back(byte_range(ends[0], ends[1]));
    position = ends[1];
    if (position == text.size()) break;
    if (ends[0] == ends[1]) next_character(text, position);
  }
  return found;
}

}  // namespace floorline
