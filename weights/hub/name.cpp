#include "weights/hub/name.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/inner_path.h"

namespace floorline::hub {
namespace {

constexpr size_t kMostWordLength = 96;

// The start of a short name, and the owner that it moved to.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kOwners{{
    {"bert-", "google-bert/"},
    {"distil", "distilbert/"},
    {"gpt2", "openai-community/"},
    {"roberta-", "FacebookAI/"},
    {"xlm-roberta-", "FacebookAI/"},
    {"t5-", "google-t5/"},
}};

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

}  // namespace

std::optional<Name> parse_name(std::string_view text) {
  const size_t at = text.find('@');
  const std::string_view repository = text.substr(0, at);
  const std::string_view revision = at == text.npos ? "main" : text.substr(at + 1);
  const size_t slash = repository.find('/');
  const bool valid = is_plain_word(repository.substr(0, slash)) &&
                     (slash == text.npos || is_plain_word(repository.substr(slash + 1))) && is_inner_path(revision);
  if (!valid) return std::nullopt;
  return Name{std::string(repository), std::string(revision)};
}

std::vector<std::string> spellings_of(const std::string& repository) {
  const std::string short_name = repository.substr(repository.find('/') + 1);
  for (const auto& [start, owner] : kOwners) {
    if (!short_name.starts_with(start)) continue;
    const std::string full_name = std::string(owner) + short_name;
    if (repository == short_name) return {short_name, full_name};
    if (repository == full_name) return {full_name, short_name};
  }
  return {repository};
}

bool is_hex(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == text.npos;
}

// "--" stands for the slash in the name of a cache folder.
bool is_plain_word(std::string_view text) {
  return !text.empty() && text.size() <= kMostWordLength && is_word_character(text.front()) &&
         is_word_character(text.back()) && text.find("--") == text.npos &&
         std::ranges::all_of(text, [](char c) { return is_word_character(c) || c == '.' || c == '-'; });
}

}  // namespace floorline::hub
