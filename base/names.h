#pragma once

#include <array>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace floorline {

// The word for each value of a setting.
template <typename Value, size_t kCount>
using Names = std::array<std::pair<std::string_view, Value>, kCount>;

template <typename Value, size_t kCount>
constexpr std::optional<Value> value_in(const Names<Value, kCount>& names, std::string_view name) {
  for (const auto& [known, value] : names)
    if (known == name) return value;
  return std::nullopt;
}

template <typename Value, size_t kCount>
constexpr std::string_view name_in(const Names<Value, kCount>& names, Value value) {
  for (const auto& [name, named] : names)
    if (named == value) return name;
  throw std::logic_error("a setting has no name");
}

template <typename Rows, typename NameOf>
std::vector<std::string> names_of(const Rows& rows, const NameOf& name_of_row) {
  std::vector<std::string> names;
  names.reserve(std::size(rows));
  for (const auto& row : rows) names.emplace_back(std::invoke(name_of_row, row));
  return names;
}

template <typename Rows>
std::vector<std::string> names_of(const Rows& pairs) {
  return names_of(pairs, [](const auto& pair) { return pair.first; });
}

// " Did you mean NAME?" if `word` looks like a slip for one of the names, and else nothing.
std::string suggest(std::string_view word, const std::vector<std::string>& names);

std::string lower_case(std::string_view text);  // Of its ASCII letters.

// For a word that users type: without the space around it, and in lower case.
std::string plain_word(std::string_view word);

}  // namespace floorline
