#pragma once

#include <string_view>

#include "engine/models/network.h"

namespace floorline {

// Readers for the config values that architectures share. Each refuses what would give a wrong answer.

inline constexpr int kMaxLayers = 1024;
inline constexpr int kMaxWidth = 1 << 17;
inline constexpr int kMaxTableEntries = 1 << 24;

// Ends the message for a model that only PyTorch can run.
inline constexpr std::string_view kUseAnalyze =
    "To measure it in PyTorch, use floorline.analyze(model, ...), or analyze on a trace.";

// transformers takes BERT's names for some of another architecture's keys too, and prefers them.
std::string_view key_in_use(const Config& config, std::string_view bert_key, std::string_view own_key);

int read_width(const Config& config, std::string_view key, int fallback);
int read_heads(const Config& config, std::string_view key, int fallback, int hidden_size);
float read_fraction(const Config& config, std::string_view key, double fallback);
std::optional<int> read_padding_id(const Config& config, int fallback, const Limit& vocabulary);  // None if it is null.
Limit read_table_size(const Config& config, std::string_view key, int fallback);
Function read_activation(const Config& config, std::string_view key, std::string_view fallback);

// For a setting of which only one value is implemented.
void require_text(const Config& config, std::string_view key, std::string_view value);
void require_flag(const Config& config, std::string_view key, bool value);

// For settings that are not implemented at all. A null, or an empty list or object, is no setting.
void refuse_key(const Config& config, std::string_view key, std::string_view remedy);
void refuse_other_keys(const Config& config, const std::vector<std::string>& known);

// For a model with a KV cache, which these would make forget tokens.
void refuse_attention_windows(const Config& config);

}  // namespace floorline
