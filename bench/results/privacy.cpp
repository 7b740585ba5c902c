#include "bench/results/privacy.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "base/environment_variables.h"

namespace floorline {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kWithheld = "…";
constexpr std::array kFoldersOfHomes{"home", "homes", "Users", "users"};

// Their values are no input texts. An option that is missing here only has its value withheld.
const std::set<std::string_view> kOptionsWithSettings{
    "--against", "--batch",   "--beams",       "--csv",         "--depth",    "--device",    "--dtype",
    "--fold",    "--format",  "--fuse",        "--group",       "--head",     "--input",     "--kernels",
    "--label",   "--labels",  "--ladder",      "--launch",      "--mask",     "--ncu",       "--output",
    "--padding", "--pdl",     "--plugin",      "--probe",       "--python",   "--report",    "--rounds",
    "--runs",    "--save",    "--seed",        "--seq",         "--shard",    "--show",      "--sort",
    "--tensors", "--threads", "--timeout",     "--top-k",       "--top-p",    "--trace",     "--tune",
    "--warmup",  "--column",  "--temperature", "--prompt-name", "--schedule", "--trace-for", "--max-new-tokens"};

bool is_letter_or_digit(char byte) { return std::isalnum(static_cast<unsigned char>(byte)) || (byte & 0x80) != 0; }

void replace_whole_words(std::string& text, const std::string& word, const std::string& replacement) {
  if (word.empty()) return;
  for (size_t at = 0; (at = text.find(word, at)) != text.npos;) {
    const bool is_whole = (at == 0 || !is_letter_or_digit(text[at - 1])) && !is_letter_or_digit(text[at + word.size()]);
    if (is_whole) text.replace(at, word.size(), replacement);
    at += is_whole ? replacement.size() : 1;
  }
}

template <typename Action>
void for_each_text(Json& json, const Action& action) {
  if (json.is_string()) action(json.get_ref<std::string&>());
  if (json.is_structured())
    for (Json& inner : json) for_each_text(inner, action);
}

Words parts_of_path(std::string_view path) {
  Words parts;
  for (const std::filesystem::path& part : std::filesystem::path(path).relative_path())
    if (!part.empty()) parts.push_back(part);
  return parts;
}

// What holds a slash and lies between spaces, quotes or the like. Within a path, spaces are taken to be part of it if
// a later word goes on with it, as in "/Users/Ann Lee/model".
template <typename Change>
void change_paths_in(std::string& text, const Change& change) {
  constexpr std::string_view kBounds = " \t\n\"'`=:;,()[]{}<>";
  const auto end_of_word = [&](size_t begin) { return std::min(text.find_first_of(kBounds, begin), text.size()); };
  const auto goes_on = [&](size_t end) {
    if (text[end] != ' ') return false;
    const size_t slash = text.find('/', end);
    return slash > end + 1 && slash < end_of_word(end + 1);
  };
  std::string changed;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = end_of_word(begin);
    while (text[begin] == '/' && goes_on(end)) end = end_of_word(end + 1);
    const std::string word = text.substr(begin, end - begin);
    const bool is_in_url = changed.ends_with("http:") || changed.ends_with("https:");
    changed += (word.find('/') == word.npos || is_in_url ? word : change(word)) + text.substr(end, 1);
  }
  text = std::move(changed);
}

class PathShortener {
 public:
  explicit PathShortener(Json& page) {
    users_ = {"root", first_set({"USER", "LOGNAME"}), std::filesystem::path(first_set({"HOME"})).filename()};
    for_each_text(page, [&](std::string& text) {
      if (text.starts_with('/')) note_user_in(text);
      change_paths_in(text, [&](const std::string& path) { return note_user_in(path), path; });
    });
    name_models(page.at("results"));
  }

  const std::set<std::string>& users() const { return users_; }

  // For a text that is one path, whatever is in it.
  std::string shorten(const std::string& path) const {
    const auto model = models_.find(path);
    return model != models_.end() ? model->second : last_parts(path, 1);
  }

  void shorten_within(std::string& text) const {
    for (auto model = models_.rbegin(); model != models_.rend(); ++model)
      replace_whole_words(text, model->first, model->second);
    change_paths_in(text, [&](const std::string& path) { return last_parts(path, 1); });
  }

 private:
  static bool is_in_folder_of_homes(const Words& parts, size_t part) {
    return part > 0 && std::ranges::count(kFoldersOfHomes, parts[part - 1]) > 0;
  }

  void note_user_in(const std::string& path) {
    const Words parts = parts_of_path(path);
    for (size_t part = 1; part < parts.size(); ++part)
      if (is_in_folder_of_homes(parts, part)) users_.insert(parts[part]);
  }

  // A hub's name and a path down from the working folder stay whole.
  std::string last_parts(const std::string& path, size_t count) const {
    const Words parts = parts_of_path(path);
    const bool is_private = path.starts_with('/') || path.starts_with('~') || path.starts_with("../") ||
                            std::ranges::find_first_of(parts, kFoldersOfHomes) < parts.end() - !parts.empty();
    if (!is_private || parts.empty()) return path;
    std::string kept;
    for (auto part = parts.rbegin(); part != parts.rend() && count > 0 && !users_.contains(*part); ++part, --count)
      kept.insert(0, '/' + *part);
    return kept == path ? path : kWithheld + kept;
  }

  // The page tells models apart by name, so those that end alike keep one more folder, or else get numbers.
  void name_models(const Json& results) {
    std::set<std::string> paths;
    for (const Json& result : results) paths.insert(text_at(result, "model"));
    std::map<std::string, int> uses, given;
    for (const std::string& path : paths) ++uses[last_parts(path, 1)];
    for (const std::string& path : paths) {
      const std::string name = last_parts(path, uses[last_parts(path, 1)] > 1 ? 2 : 1);
      if (name == path) continue;
      const int number = ++given[name];
      models_[path] = number > 1 ? fmt::format("{} ({})", name, number) : name;
    }
  }

  std::set<std::string> users_;
  std::map<std::string, std::string> models_;
};

// Keeps only the words that are known to be no text, and returns the others.
Words withhold_texts(Words& command, const std::set<std::string>& models) {
  Words texts;
  bool has_options = true;
  for (size_t i = 2; i < command.size(); ++i) {
    std::string& word = command[i];
    const std::string name = word.substr(0, word.find('='));
    const bool is_option = has_options && name.starts_with("--") && name.find(' ') == name.npos;
    if (is_option && word == "--") {
      has_options = false;
    } else if (is_option && kOptionsWithSettings.contains(name)) {
      i += word == name;
    } else if (is_option && word != name) {
      texts.push_back(word.substr(name.size() + 1));
      word = name + '=' + kWithheld;
    } else if (is_option && (word == "--text" || word == "--pair") && i + 1 < command.size()) {
      texts.push_back(std::exchange(command[++i], kWithheld));
    } else if (!is_option && !models.contains(word)) {
      texts.push_back(std::exchange(word, kWithheld));
    }
  }
  return texts;
}

void shorten_paths(Words& command, const PathShortener& paths) {
  for (std::string& word : command) {
    const size_t value = word.starts_with("--") ? word.find('=') + 1 : 0;
    word = word.substr(0, value) + paths.shorten(word.substr(value));
  }
  if (!command.empty()) command.front() = "floorline";
}

void anonymize_result(Json& result, const PathShortener& paths, const std::set<std::string>& models, bool keeps_texts) {
  Json& environment = result["environment"];
  if (environment.contains("host") && environment["host"].is_string())
    for (const std::string& user : paths.users())
      for (const std::string& word : {user + 's', user})  // As in anns-laptop.
        if (!user.empty()) replace_whole_words(environment["host"].get_ref<std::string&>(), word, kWithheld);
  if (field(environment, "command").is_null()) return;

  Words command = environment["command"];
  const Words texts = keeps_texts ? Words() : withhold_texts(command, models);
  shorten_paths(command, paths);
  environment["command"] = command;

  const auto withhold_in = [&](Json& side, const char* key) {
    if (!field(side, key).is_string()) return;
    for (const std::string& text : texts) replace_whole_words(side[key].get_ref<std::string&>(), text, kWithheld);
  };
  for (const char* key : {"error", "why_no_ladder"}) withhold_in(result, key);
  for (const char* sides : {"baselines", "rungs"})
    if (result.contains(sides))
      for (Json& side : result[sides]) withhold_in(side, "error");
}

}  // namespace

void anonymize(Json& page, bool keeps_texts) {
  const PathShortener paths(page);
  std::set<std::string> models;
  for (const Json& result : page.at("results")) models.insert(text_at(result, "model"));
  for (Json& result : page.at("results")) anonymize_result(result, paths, models, keeps_texts);
  for_each_text(page, [&](std::string& text) { paths.shorten_within(text); });
}

}  // namespace floorline
