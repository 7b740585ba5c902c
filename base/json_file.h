#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace floorline {

inline constexpr size_t kMostJsonBytes = 256 << 20;

// Both refuse text that is malformed or past the limits of size and nesting, naming the source. Python's NaN, Infinity
// and -Infinity become {"__float__": "NaN"} and so on, as transformers writes them. So they are no number to a reader
// that does not ask for them, and they survive dump().
nlohmann::json read_json(const std::filesystem::path& path);
nlohmann::json parse_json(std::string_view text, std::string_view source);

// Nothing unless `value` is one of those three.
std::optional<double> non_finite_number(const nlohmann::json& value);

// For formats that forbid a repeated key, of which parse_json keeps the last. `text` has passed parse_json.
void check_unique_keys(std::string_view text, std::string_view source);

// The value as JSON on one line, cut short if long: for messages.
std::string excerpt(const nlohmann::json& value);

}  // namespace floorline
