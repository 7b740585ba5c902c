#include "tokenizer/setting.h"

#include <openssl/evp.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json_file.h"
#include "weights/model_file_contents.h"

namespace floorline {
namespace {

constexpr int32_t kLargestId = 1 << 30;  // Leaves room to number added tokens after it.

bool is_id(const nlohmann::json& value) { return value.is_number_unsigned() && value.get<uint64_t>() <= kLargestId; }

std::string_view text_of(const nlohmann::json& value) { return value.get_ref<const std::string&>(); }

bool starts_pair_with_text(const nlohmann::json& value) {
  return value.is_array() && value.size() == 2 && value[0].is_string();
}

std::string describe(const nlohmann::json* value) {
  if (value == nullptr) return "nothing";
  if (value->is_structured() && !non_finite_number(*value)) return value->is_array() ? "a list" : "an object";
  return excerpt(*value);
}

}  // namespace

Setting Setting::read(const std::optional<std::filesystem::path>& path) {
  Setting document;
  if (!path) return document;
  document.value_ = std::make_shared<const nlohmann::json>(read_model_json(*path));
  document.file_ = path->string();
  if (!document.is_object()) document.refuse("an object");
  return document;
}

Setting::operator bool() const { return value_ && !value_->is_null(); }
bool Setting::is_text() const { return value_ && value_->is_string(); }
bool Setting::is_list() const { return value_ && value_->is_array(); }
bool Setting::is_object() const { return value_ && value_->is_object() && !non_finite_number(*value_); }
bool Setting::has(std::string_view key) const { return value_ && value_->contains(key); }

Setting Setting::operator[](std::string_view key) const {
  if (*this && !is_object()) refuse("an object");
  return child(has(key) ? &*value_->find(key) : nullptr, fmt::format("{}{}{}", place_, place_.empty() ? "" : ".", key));
}

std::vector<std::string> Setting::keys() const {
  std::vector<std::string> keys;
  if (!*this) return keys;
  if (!is_object()) refuse("an object");
  for (const auto& member : value_->items()) keys.push_back(member.key());
  return keys;
}

std::vector<Setting> Setting::items() const {
  std::vector<Setting> items;
  if (!*this) return items;
  if (!is_list()) refuse("a list");
  for (const nlohmann::json& item : *value_) items.push_back(child(&item, fmt::format("{}[{}]", place_, items.size())));
  return items;
}

std::vector<std::pair<std::string_view, int32_t>> Setting::ids_by_key() const {
  if (!is_object()) refuse("an object of tokens and their ids");
  std::vector<std::pair<std::string_view, int32_t>> ids;
  for (const auto& [key, value] : value_->get_ref<const nlohmann::json::object_t&>()) {
    ids.emplace_back(key, is_id(value) ? value.get<int32_t>() : (*this)[key].id());
  }
  return ids;
}

std::vector<std::pair<std::string_view, std::string_view>> Setting::text_pairs() const {
  if (!is_list()) refuse("a list");
  std::vector<std::pair<std::string_view, std::string_view>> pairs;
  for (const nlohmann::json& item : *value_) {
    const std::string_view text = item.is_string() ? text_of(item) : "";
    if (const size_t space = text.find(' '); space != std::string_view::npos) {
      pairs.emplace_back(text.substr(0, space), text.substr(space + 1));
    } else if (starts_pair_with_text(item) && item[1].is_string()) {
      pairs.emplace_back(text_of(item[0]), text_of(item[1]));
    } else {
      items()[pairs.size()].refuse("a pair of tokens");
    }
  }
  return pairs;
}

std::vector<std::pair<std::string_view, double>> Setting::scored_texts() const {
  if (!is_list()) refuse("a list");
  std::vector<std::pair<std::string_view, double>> scored;
  for (const nlohmann::json& item : *value_) {
    if (!starts_pair_with_text(item) || !item[1].is_number()) items()[scored.size()].refuse("a token and its score");
    scored.emplace_back(text_of(item[0]), item[1].get<double>());
  }
  return scored;
}

std::string Setting::text() const {
  if (!is_text()) refuse("a string");
  return value_->get<std::string>();
}

std::string Setting::base64() const {
  const std::string digits = text();
  std::string bytes(digits.size(), 0);
  const int count = EVP_DecodeBlock(reinterpret_cast<uint8_t*>(bytes.data()),
                                    reinterpret_cast<const uint8_t*>(digits.data()), static_cast<int>(digits.size()));
  const int padding = digits.ends_with("==") ? 2 : digits.ends_with('=') ? 1 : 0;
  if (count < padding) refuse("base64");
  bytes.resize(count - padding);
  return bytes;
}

int32_t Setting::id() const {
  if (!value_ || !is_id(*value_)) refuse(fmt::format("a whole number from 0 to {}", kLargestId));
  return value_->get<int32_t>();
}

double Setting::number() const {
  if (value_ && non_finite_number(*value_) == INFINITY) return INFINITY;
  if (!value_ || !value_->is_number()) refuse("a number");
  return value_->get<double>();
}

std::string Setting::text_or(std::string_view fallback) const { return *this ? text() : std::string(fallback); }

bool Setting::flag_or(bool fallback) const {
  if (!*this) return fallback;
  if (!value_->is_boolean()) refuse("true or false");
  return value_->get<bool>();
}

void Setting::refuse(std::string_view expected, std::string_view remedy) const {
  const std::string subject = place_.empty() ? file_ : fmt::format("{}: \"{}\"", file_, place_);
  fail("{}: expected {}, found {}. {}", subject, expected, describe(value_.get()), remedy);
}

Setting Setting::child(const nlohmann::json* value, std::string place) const {
  Setting setting;
  setting.value_ = {value_, value};
  setting.file_ = file_;
  setting.place_ = std::move(place);
  return setting;
}

}  // namespace floorline
