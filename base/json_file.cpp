#include "base/json_file.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/whole_file.h"

namespace floorline {
namespace {

using nlohmann::json;

constexpr int kMostJsonDepth = 128;
constexpr size_t kMostExcerptBytes = 120;

constexpr std::string_view kFloatTag = "__float__";
constexpr std::pair<std::string_view, double> kNonFinite[] = {
    {"NaN", NAN}, {"Infinity", INFINITY}, {"-Infinity", -INFINITY}};

// Returns the words of kNonFinite that are outside strings. Depth is limited because copying, comparing and printing a
// value recurse.
std::vector<std::string_view> scan_json(std::string_view text, std::string_view source) {
  std::vector<std::string_view> words;
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      if (++depth > kMostJsonDepth)
        fail("{}: expected JSON nested at most {} deep, found deeper.", source, kMostJsonDepth);
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == 'N' || c == 'I' || c == '-') {
      const auto is_here = [&](const auto& named) { return text.substr(i).starts_with(named.first); };
      if (const auto* found = std::ranges::find_if(kNonFinite, is_here); found != std::end(kNonFinite)) {
        words.push_back(text.substr(i, found->first.size()));
        i += found->first.size() - 1;
      }
    }
  }
  return words;
}

std::string as_tag(std::string_view word) { return fmt::format(R"({{"{}":"{}"}})", kFloatTag, word); }

// A value of the same length, so that an error's line and column are those of the file.
std::string as_filler(std::string_view word) { return fmt::format("[{:>{}}", ']', word.size() - 1); }

// `words` lie in `text`, in order.
std::string respelled(std::string_view text, const std::vector<std::string_view>& words,
                      std::string (*spell)(std::string_view)) {
  std::string result;
  for (const std::string_view word : words) {
    const size_t before = word.data() - text.data();
    result.append(text.substr(0, before)).append(spell(word));
    text.remove_prefix(before + word.size());
  }
  return result.append(text);
}

// Drops the library's error code, and its echo of the input, which may be huge or binary.
std::string_view reason_of(const json::exception& error) {
  std::string_view reason = error.what();
  reason.remove_prefix(reason.find(' ') + 1);
  return reason.substr(0, std::min(reason.find("; last read"), size_t{240}));
}

}  // namespace

json read_json(const std::filesystem::path& path) { return parse_json(read_file(path, kMostJsonBytes), path.string()); }

json parse_json(std::string_view text, std::string_view source) {
  if (text.size() > kMostJsonBytes)
    fail("{}: expected at most {} bytes of JSON, found {}.", source, kMostJsonBytes, text.size());
  if (text.empty()) fail("{}: expected JSON, found nothing.", source);
  const std::vector<std::string_view> words = scan_json(text, source);
  try {
    if (words.empty()) return json::parse(text);
    json parsed = json::parse(respelled(text, words, as_tag), nullptr, /*allow_exceptions=*/false);
    return parsed.is_discarded() ? json::parse(respelled(text, words, as_filler)) : std::move(parsed);
  } catch (const json::exception& error) {
    fail("{}: not valid JSON: {}.", source, reason_of(error));
  }
}

std::optional<double> non_finite_number(const json& value) {
  if (!value.is_object() || value.size() != 1 || value.begin().key() != kFloatTag) return std::nullopt;
  for (const auto& [word, number] : kNonFinite)
    if (value.front() == word) return number;
  return std::nullopt;
}

void check_unique_keys(std::string_view text, std::string_view source) {
  using Event = json::parse_event_t;
  std::vector<std::set<std::string>> keys_by_depth(kMostJsonDepth + 1);
  const auto check = [&](int depth, Event event, json& parsed) {
    if (event == Event::object_start) keys_by_depth[depth + 1].clear();
    if (event == Event::key && !keys_by_depth[depth].insert(parsed.get<std::string>()).second)
      fail("{}: the key {} appears twice.", source, excerpt(parsed));
    return event == Event::object_start || event == Event::array_start;  // Keeping values would take quadratic time.
  };
  const json nothing = json::parse(respelled(text, scan_json(text, source), as_filler), check);
}

std::string excerpt(const json& value) {
  if (non_finite_number(value)) return value.front().get<std::string>();
  const std::string text = value.dump(-1, ' ', /*ensure_ascii=*/true, json::error_handler_t::replace);
  return text.size() <= kMostExcerptBytes ? text : text.substr(0, kMostExcerptBytes) + "...";
}

}  // namespace floorline
