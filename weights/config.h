#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace floorline {

// A config.json, or any JSON object of settings. A missing or null key takes the fallback; a value of the wrong
// kind is an error that names the file and the key.
class Config {
 public:
  static Config read(const std::filesystem::path& path);
  static Config parse(std::string_view json, std::string source);

  static std::vector<Config> read_list(const std::filesystem::path& path);  // A JSON array of such objects.

  const std::string& source() const { return source_; }  // For messages.

  std::string json_text() const;

  bool has(std::string_view key) const;
  bool is_null(std::string_view key) const;                // Present, and null.
  const nlohmann::json* find(std::string_view key) const;  // Null if it is missing or null.
  std::vector<std::string> keys() const;
  int integer(std::string_view key, int fallback, int least, int most) const;
  std::vector<int> integers(std::string_view key, int least, int most) const;  // One, or a list of them.
  double number(std::string_view key, double fallback) const;
  bool flag(std::string_view key, bool fallback) const;
  std::string text(std::string_view key, std::string_view fallback) const;
  std::vector<std::string> texts(std::string_view key) const;

  Config section(std::string_view key) const;  // An object under the key, or else an empty one.

  // The classes' names by id: id2label, unless num_labels differs. Else LABEL_0, LABEL_1, ...
  std::vector<std::string> labels(int fallback_count) const;

 private:
  Config(std::shared_ptr<const nlohmann::json> json, std::string source);

  std::shared_ptr<const nlohmann::json> json_;
  std::string source_;
};

}  // namespace floorline
