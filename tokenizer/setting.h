#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace floorline {

// A value at any depth of a tokenizer's JSON files. It knows its file and its place there, and names them when it is
// not of the kind that is asked for. An absent value acts as null, and null as an empty list or object.
class Setting {
 public:
  Setting() = default;
  static Setting read(const std::optional<std::filesystem::path>& path);

  const std::string& file() const { return file_; }

  explicit operator bool() const;  // Not null.
  bool is_text() const;
  bool is_list() const;
  bool is_object() const;
  bool has(std::string_view key) const;  // Even if the value is null.

  Setting operator[](std::string_view key) const;
  std::vector<std::string> keys() const;
  std::vector<Setting> items() const;

  // For long lists, at once. The views are valid while this setting lives.
  std::vector<std::pair<std::string_view, int32_t>> ids_by_key() const;
  std::vector<std::pair<std::string_view, std::string_view>> text_pairs() const;  // Each ["a", "b"] or "a b".
  std::vector<std::pair<std::string_view, double>> scored_texts() const;          // Each ["a", -1.5].

  std::string text() const;
  std::string base64() const;  // The bytes that the text encodes.
  int32_t id() const;          // Any whole number from 0.
  double number() const;       // May be Infinity, which stands for no limit, but not NaN or -Infinity.
  std::string text_or(std::string_view fallback) const;
  bool flag_or(bool fallback) const;

  [[noreturn]] void refuse(std::string_view expected,
                           std::string_view remedy = "Restore the file that came with the model.") const;

 private:
  Setting child(const nlohmann::json* value, std::string place) const;

  std::shared_ptr<const nlohmann::json> value_;  // Shares ownership of the whole document.
  std::string file_;
  std::string place_;
};

}  // namespace floorline
