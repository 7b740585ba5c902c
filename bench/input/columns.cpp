#include "bench/input/columns.h"

#include <algorithm>

#include "base/error.h"
#include "tokenizer/unicode.h"

namespace floorline {
namespace {

struct UsualColumns {
  std::string_view text;
  std::string_view pair;
};

constexpr UsualColumns kUsualColumns[] = {
    {"text", "text_pair"},
    {"sentence1", "sentence2"},
    {"question", "context"},
    {"question", "sentence"},
    {"question1", "question2"},
    {"premise", "hypothesis"},
    {"text", ""},
    {"sentence", ""},
};

// pandas calls its index "Unnamed: 0" once it has been through a file.
constexpr std::string_view kNotText[] = {"label", "labels", "class", "target", "sentiment", "score",
                                         "id",    "idx",    "index", "guid",   "unnamed: 0"};

bool is_label_or_id(std::string_view key) { return std::ranges::count(kNotText, key) > 0 || key.ends_with("_id"); }

bool is_usual_text(std::string_view key) {
  const auto has_key = [&](const UsualColumns& usual) { return usual.text == key || usual.pair == key; };
  return !key.empty() && std::ranges::any_of(kUsualColumns, has_key);
}

std::string key_of(std::string_view name) {
  const std::string_view trimmed = trim_start(trim_end(name));
  std::string key;
  for (size_t position = 0; position < trimmed.size();)
    append_character(key, to_lower(next_character(trimmed, position)));
  return key;
}

std::string listed(const std::vector<std::string>& names) {
  constexpr size_t kMostNames = 30, kMostNameBytes = 40;
  std::string list;
  for (size_t i = 0; i < std::min(names.size(), kMostNames); ++i) {
    size_t end = 0;
    while (end < std::min(names[i].size(), kMostNameBytes)) next_character(names[i], end);
    list += fmt::format("{}\"{}{}\"", i == 0 ? "" : ", ", names[i].substr(0, end), end < names[i].size() ? "..." : "");
  }
  return names.empty() ? "none" : list + (names.size() > kMostNames ? ", ..." : "");
}

}  // namespace

ColumnNames::ColumnNames(std::vector<std::string> names) : names_(std::move(names)) {
  for (const std::string& name : names_) keys_.push_back(key_of(name));
}

bool ColumnNames::has_usual_name() const {
  return std::ranges::any_of(keys_, [](const std::string& key) { return is_usual_text(key) || is_label_or_id(key); });
}

std::optional<Columns> ColumnNames::choose(const std::vector<std::string>& requested) const {
  if (!requested.empty()) return columns_named(requested[0], requested.size() > 1 ? requested[1] : "");

  std::optional<Columns> chosen;
  for (const auto& [text, pair] : kUsualColumns) {
    const std::optional<Columns> found = columns_named(text, pair);
    if (!found) continue;
    if (!chosen) {
      chosen = found;
    } else if (found->pair || (found->text != chosen->text && found->text != chosen->pair)) {
      return {};  // Neither is a part of the other.
    }
  }
  return chosen ? chosen : only_text_column();
}

void ColumnNames::refuse(const std::vector<std::string>& requested, std::string_view origin,
                         std::string_view advice) const {
  for (const std::string& name : requested) {
    if (find(name)) continue;
    fail("{}: expected one column named \"{}\", found {}. Pass one of these to --column.{}", origin, name,
         listed(names_), advice);
  }
  fail("{}: cannot tell which column holds the text, found {}. Name it with --column, or a pair with --column A,B.{}",
       origin, listed(names_), advice);
}

std::optional<size_t> ColumnNames::find(std::string_view name) const {
  const auto only = [](const std::vector<std::string>& all, std::string_view wanted) -> std::optional<size_t> {
    if (wanted.empty() || std::ranges::count(all, wanted) != 1) return {};
    return std::ranges::find(all, wanted) - all.begin();
  };
  const std::optional<size_t> exact = only(names_, name);
  return exact ? exact : only(keys_, key_of(name));
}

std::optional<Columns> ColumnNames::columns_named(std::string_view text, std::string_view pair) const {
  if (!find(text) || (!pair.empty() && !find(pair))) return {};
  return Columns{.text = *find(text), .pair = find(pair), .label = find("label")};
}

std::optional<Columns> ColumnNames::only_text_column() const {
  const auto may_be_text = [](const std::string& key) { return !key.empty() && !is_label_or_id(key); };
  if (std::ranges::count_if(keys_, may_be_text) != 1) return {};
  return columns_named(*std::ranges::find_if(keys_, may_be_text), "");
}

}  // namespace floorline
