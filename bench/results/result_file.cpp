#include "bench/results/result_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "base/error.h"
#include "base/json_file.h"
#include "base/whole_file.h"
#include "bench/report/format.h"
#include "bench/report/json.h"

namespace floorline {
namespace {

constexpr int64_t kMostResultBytes = 256 << 20;

// So that any figure, and ten times it, can be rounded to a 64-bit integer.
bool has_only_likely_numbers(const Json& json) {
  constexpr double kLargest = 9e17;
  if (json.is_number_float()) return std::abs(json.get<double>()) < kLargest;
  return !json.is_structured() || std::all_of(json.begin(), json.end(), has_only_likely_numbers);
}

bool is_count(const Json& value) { return value.is_number_unsigned() && value.get<uint64_t>() <= INT32_MAX; }
bool is_count_or_null(const Json& value) { return value.is_null() || is_count(value); }

bool is_sound(const Json& result) {
  const Json& median = field(result, "latency_us", "median");
  return field(result, "model").is_string() && field(result, "dtype").is_string() && is_count(field(result, "batch")) &&
         is_count(field(result, "seq")) && is_count_or_null(field(result, "point")) &&
         field(result, "latency_us").is_object() && (median.is_null() || (median.is_number() && median > 0));
}

}  // namespace

Json read_results(const std::filesystem::path& file) {
  const std::string text = read_file(file, kMostResultBytes), name = file.string();
  parse_json(text, name);  // For its limits and messages. What it returns has lost the keys' order.
  Json document = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (document.is_discarded()) fail("{}: expected a result, found NaN or Infinity, which none holds.", name);

  const std::string kind = text_at(document, "kind");
  if (!field(document, "schema").is_number_unsigned() || !field(document, "environment").is_object() ||
      (kind != "profile" && kind != "bench" && kind != "compare"))
    fail("{}: expected a result of profile, bench or compare, as --output writes it.", name);
  if (document["schema"] > kResultSchema)
    fail("{}: expected schema {}, found {}. It needs a later floorline.", name, kResultSchema,
         document["schema"].dump());

  if (!has_only_likely_numbers(document) || !is_count_or_null(field(document, "sweep", "shard", "count")))
    fail("{}: the file is damaged: it has a number that no measurement gives.", name);

  if (kind == "profile")
    document = {{"schema", document["schema"]},
                {"kind", kind},
                {"environment", document["environment"]},
                {"results", Json::array({document})}};
  if (!field(document, "results").is_array()) fail("{}: the file is damaged: it has no list of results.", name);
  for (Json& result : document["results"]) {
    if (!is_sound(result)) fail("{}: the file is damaged: a result lacks its model, dtype, shape or latency.", name);
    if (!result.contains("environment")) result["environment"] = document["environment"];
  }
  return document;
}

std::optional<Json> read_unfinished_sweep(const std::filesystem::path& file) {
  std::error_code absent;
  char opening = 0;  // Spares reading a large file of another kind.
  if (!std::filesystem::is_regular_file(file, absent) || !(std::ifstream(file) >> opening) || opening != '{') return {};
  try {
    Json document = read_results(file);
    return is_unfinished(document) ? std::optional<Json>(std::move(document)) : std::nullopt;
  } catch (const Error&) {
    return {};
  }
}

void using_results(const std::string& files, const std::function<void()>& use) {
  try {
    use();
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    fail("{}: a result is damaged: {:.200}.", files, reason.substr(reason.find(' ') + 1));
  }
}

std::optional<double> lowest_floor_us(const Json& result) {
  const Json& parts = field(result, "ladder", "parts");
  return parts.empty() ? number_at(result, "floor_us") : number_at(parts.back(), "us");
}

std::string describe_shape(const Json& result) {
  if (is_of_images(result)) return format_count(result.at("batch"), "image");
  const std::string new_tokens = text_at(result, "new_tokens");
  return fmt::format("{} x {}{}", text_at(result, "batch"), text_at(result, "seq"),
                     new_tokens.empty() ? "" : " + " + new_tokens + " new");
}

std::string describe_padding(const Json& result) {
  if (!(field(result, "real_tokens") < field(result, "padded_tokens"))) return "";
  return printable(
      fmt::format("{} of {} tokens are real", text_at(result, "real_tokens"), text_at(result, "padded_tokens")));
}

std::string describe_training(const Json& result) {
  return format_training(field(result, "backward") == true, field(result, "dropout") == true);
}

std::string describe_changes(const Json& fingerprint, const Json& other, bool of_same_model) {
  if (fingerprint.is_null() != other.is_null()) return "floorline's build";
  std::vector<std::string_view> changes;
  const auto add_if_changed = [&](const char* key, std::string_view words) {
    // Unlike Json's own, this comparison ignores the order of the keys.
    if (nlohmann::json(field(fingerprint, key)) != nlohmann::json(field(other, key))) changes.push_back(words);
  };
  if (of_same_model) add_if_changed("config", "the config");
  if (of_same_model) add_if_changed("weights", "the weights");
  add_if_changed("plugins", "a plugin");
  add_if_changed("build", "floorline's build");
  add_if_changed("baselines", "the baselines' versions");
  return fmt::to_string(fmt::join(changes, " and "));
}

std::string describe_point(const Json& result) {
  return printable(
      fmt::format("{}, {}, {}", text_at(result, "model"), text_at(result, "dtype"), describe_shape(result)));
}

std::string describe_device(const Json& result) {
  const Json& device = field(result, "environment", "device");
  const std::optional<double> threads = number_at(device, "threads");
  return printable(fmt::format("{} ({}{})", text_at(device, "kind"), text_at(device, "name"),
                               threads ? ", " + format_count(static_cast<int64_t>(*threads), "thread") : ""));
}

}  // namespace floorline
