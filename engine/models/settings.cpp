#include "engine/models/settings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json_file.h"
#include "base/names.h"

namespace floorline {

std::string_view key_in_use(const Config& config, std::string_view bert_key, std::string_view own_key) {
  return config.has(bert_key) ? bert_key : own_key;
}

int read_width(const Config& config, std::string_view key, int fallback) {
  return config.integer(key, fallback, 1, kMaxWidth);
}

int read_heads(const Config& config, std::string_view key, int fallback, int hidden_size) {
  const int heads = read_width(config, key, fallback);
  if (hidden_size % heads != 0)
    fail("{}: \"{}\": expected a divisor of the hidden size {}, found {}.", config.source(), key, hidden_size, heads);
  return heads;
}

float read_fraction(const Config& config, std::string_view key, double fallback) {
  const double fraction = config.number(key, fallback);
  if (fraction < 0 || fraction > 1) fail("{}: \"{}\": expected 0 to 1, found {}.", config.source(), key, fraction);
  return static_cast<float>(fraction);
}

std::optional<int> read_padding_id(const Config& config, int fallback, const Limit& vocabulary) {
  if (config.is_null("pad_token_id")) return std::nullopt;
  const int id = config.integer("pad_token_id", fallback, -vocabulary.value, kMaxTableEntries);
  return id < 0 ? id + vocabulary.value : id;  // As nn.Embedding counts.
}

Limit read_table_size(const Config& config, std::string_view key, int fallback) {
  return {.value = config.integer(key, fallback, 1, kMaxTableEntries),
          .origin = fmt::format("{} in {}", key, config.source())};
}

Function read_activation(const Config& config, std::string_view key, std::string_view fallback) {
  constexpr Names<Function, 9> kFunctions{{
      {"gelu", Function::kGeluErf},
      {"gelu_python", Function::kGeluErf},
      {"gelu_new", Function::kGeluTanh},
      {"gelu_fast", Function::kGeluTanh},
      {"gelu_pytorch_tanh", Function::kGeluTanh},
      {"relu", Function::kRelu},
      {"silu", Function::kSilu},
      {"swish", Function::kSilu},
      {"tanh", Function::kTanh},
  }};
  const std::string name = config.text(key, fallback);
  if (const std::optional<Function> function = value_in(kFunctions, name)) return *function;
  fail("{}: \"{}\": expected one of {}, found \"{}\", which is not supported.", config.source(), key,
       fmt::join(names_of(kFunctions), ", "), name);
}

void require_text(const Config& config, std::string_view key, std::string_view value) {
  const std::string found = config.text(key, value);
  if (found != value)
    fail("{}: \"{}\": expected \"{}\", found \"{}\", which is not supported.", config.source(), key, value, found);
}

void require_flag(const Config& config, std::string_view key, bool value) {
  if (config.flag(key, value) != value)
    fail("{}: \"{}\": expected {}, found {}, which is not supported.", config.source(), key, value, !value);
}

void refuse_key(const Config& config, std::string_view key, std::string_view remedy) {
  if (const nlohmann::json* value = config.find(key); value && !value->empty())
    fail("{}: \"{}\" is not supported, and is {} here. {}", config.source(), key, excerpt(*value), remedy);
}

void refuse_other_keys(const Config& config, const std::vector<std::string>& known) {
  for (const std::string& key : config.keys())
    if (std::ranges::count(known, key) == 0)
      refuse_key(config, key, "Take it out only if the answer is not to follow it.");
}

void refuse_attention_windows(const Config& config) {
  for (const char* key : {"sliding_window", "attention_chunk_size", "layer_types"})
    refuse_key(config, key, "Every layer attends to all earlier tokens.");
}

}  // namespace floorline
