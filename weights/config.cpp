#include "weights/config.h"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/json_file.h"
#include "weights/model_file_contents.h"

namespace floorline {
namespace {

using nlohmann::json;

constexpr int kMostLabels = 1 << 22;

// Null for a key that is missing or null. Throws unless `is_expected` accepts any other value.
template <typename IsExpected>
const json* setting(const json& settings, const std::string& source, std::string_view key, std::string_view expected,
                    IsExpected is_expected) {
  const auto found = settings.find(key);
  if (found == settings.end() || found->is_null()) return nullptr;
  if (!std::invoke(is_expected, *found))
    fail("{}: \"{}\": expected {}, found {}.", source, key, expected, excerpt(*found));
  return &*found;
}

auto integer_between(int least, int most) {
  return [=](const json& value) {
    return value.is_number_integer() && value.get<double>() >= least && value.get<double>() <= most;
  };
}

}  // namespace

Config::Config(std::shared_ptr<const json> json, std::string source)
    : json_(std::move(json)), source_(std::move(source)) {
  if (!json_->is_object()) fail("{}: expected a JSON object of settings, found {}.", source_, excerpt(*json_));
}

Config Config::read(const std::filesystem::path& path) { return {std::make_shared<json>(read_model_json(path)), path}; }

Config Config::parse(std::string_view json, std::string source) {
  auto settings = std::make_shared<nlohmann::json>(parse_json(json, source));
  return {std::move(settings), std::move(source)};
}

std::vector<Config> Config::read_list(const std::filesystem::path& path) {
  const auto list = std::make_shared<const json>(read_model_json(path));
  if (!list->is_array()) fail("{}: expected a JSON array, found {}.", path.string(), excerpt(*list));
  std::vector<Config> configs;
  for (const json& entry : *list)
    configs.push_back({{list, &entry}, fmt::format("{}: entry {}", path.string(), configs.size())});
  return configs;
}

std::string Config::json_text() const { return json_->dump(); }

const json* Config::find(std::string_view key) const {
  return setting(*json_, source_, key, "anything", [](const json&) { return true; });
}

std::vector<std::string> Config::keys() const {
  std::vector<std::string> all;
  for (const auto& item : json_->items()) all.push_back(item.key());
  return all;
}

bool Config::has(std::string_view key) const { return find(key) != nullptr; }

bool Config::is_null(std::string_view key) const { return json_->contains(key) && !has(key); }

int Config::integer(std::string_view key, int fallback, int least, int most) const {
  const json* value =
      setting(*json_, source_, key, fmt::format("an integer from {} to {}", least, most), integer_between(least, most));
  return value ? value->get<int>() : fallback;
}

std::vector<int> Config::integers(std::string_view key, int least, int most) const {
  // Iterating over a number visits that number.
  const json* value =
      setting(*json_, source_, key, fmt::format("an integer from {} to {}, or a list of them", least, most),
              [&](const json& all) {
                return !all.is_object() && std::all_of(all.begin(), all.end(), integer_between(least, most));
              });
  return value ? std::vector<int>(value->begin(), value->end()) : std::vector<int>();
}

double Config::number(std::string_view key, double fallback) const {
  const json* value = setting(*json_, source_, key, "a number", &json::is_number);
  return value ? value->get<double>() : fallback;
}

bool Config::flag(std::string_view key, bool fallback) const {
  const json* value = setting(*json_, source_, key, "true or false", &json::is_boolean);
  return value ? value->get<bool>() : fallback;
}

std::string Config::text(std::string_view key, std::string_view fallback) const {
  const json* value = setting(*json_, source_, key, "a string", &json::is_string);
  return value ? value->get<std::string>() : std::string(fallback);
}

std::vector<std::string> Config::texts(std::string_view key) const {
  const json* value = setting(*json_, source_, key, "a list of strings", [](const json& list) {
    return list.is_array() && std::all_of(list.begin(), list.end(), std::mem_fn(&json::is_string));
  });
  return value ? value->get<std::vector<std::string>>() : std::vector<std::string>();
}

Config Config::section(std::string_view key) const {
  const json* value = setting(*json_, source_, key, "an object", &json::is_object);
  std::string source = fmt::format("{}: \"{}\"", source_, key);
  return value ? Config({json_, value}, std::move(source)) : parse("{}", std::move(source));
}

std::vector<std::string> Config::labels(int fallback_count) const {
  const json* by_id = setting(*json_, source_, "id2label", "an object from ids to names", &json::is_object);
  std::vector<std::string> names;
  const int named = by_id ? static_cast<int>(by_id->size()) : 0;
  if (const int count = integer("num_labels", named > 0 ? named : fallback_count, 1, kMostLabels); count != named) {
    for (int id = 0; id < count; ++id) names.push_back(fmt::format("LABEL_{}", id));
    return names;
  }
  for (size_t id = 0; id < by_id->size(); ++id) {
    const auto name = by_id->find(std::to_string(id));
    if (name == by_id->end() || !(name->is_string() || name->is_number() || name->is_boolean()))
      fail("{}: \"id2label\": expected a name for each id from 0 to {}, found none for {}.", source_, by_id->size() - 1,
           id);
    names.push_back(name->is_string() ? name->get<std::string>() : name->dump());
  }
  return names;
}

}  // namespace floorline
