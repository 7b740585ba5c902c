#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace floorline::hub {

struct Name {
  std::string repository;  // "owner/name", or an old short name.
  std::string revision;    // A branch, a tag or a commit.
};

using FileNames = std::set<std::string, std::less<>>;  // Paths within a repository.

// Nothing if `text` is not [owner/]name[@revision] by the hub's rules.
std::optional<Name> parse_name(std::string_view text);

// The repository as given, then its other name if it is one that had no owner at first: gpt2, openai-community/gpt2.
std::vector<std::string> spellings_of(const std::string& repository);

bool is_hex(std::string_view text, size_t digits);
inline bool is_commit(std::string_view text) { return is_hex(text, 40); }

// Letters, digits and ._- as the hub allows in an owner or a name. Safe as a file's name and in a URL.
bool is_plain_word(std::string_view text);

}  // namespace floorline::hub
