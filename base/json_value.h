#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace floorline {

using Json = nlohmann::ordered_json;

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

inline Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

inline std::optional<std::string> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional<std::string>(text);
}

// What lies under these keys, or null if one is missing.
inline const Json& field(const Json& json, const std::string& key, const auto&... deeper) {
  static const Json kNull;
  const auto found = json.find(key);
  if (found == json.end()) return kNull;
  if constexpr (sizeof...(deeper) > 0) return field(*found, deeper...);
  return *found;
}

std::optional<double> number_at(const Json& json, const auto&... keys) {
  const Json& value = field(json, keys...);
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

// A number is spelled out, and null is empty.
std::string text_at(const Json& json, const auto&... keys) {
  const Json& value = field(json, keys...);
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump();
}

// A path need not be UTF-8, and JSON must be.
inline std::string to_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace floorline
