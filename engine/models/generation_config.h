#pragma once

#include <optional>
#include <string>

#include "engine/models/network.h"
#include "engine/models/source.h"
#include "engine/passes/decoding.h"

namespace floorline {

// As in transformers.
inline constexpr int kDefaultNewTokens = 20;
inline constexpr int kDefaultTopK = 50;

inline constexpr float kMaxTemperature = 1000;

// What a caller sets in place of the checkpoint, as with the arguments of transformers' generate().
struct GenerationChoices {
  std::optional<int> max_new_tokens;
  std::optional<int> beams;
  std::optional<float> temperature;  // Any of these three turns sampling on, but a temperature of 0 turns it off.
  std::optional<int> top_k;
  std::optional<float> top_p;

  bool samples() const { return temperature || top_k || top_p; }
  bool any() const { return max_new_tokens || beams || samples(); }
};

// Where the limit on a text's length comes from.
enum class LengthSource {
  kCaller,     // A count of new tokens, which must fit the model's positions.
  kNewTokens,  // The config's count. A text stops sooner if the positions run out.
  kMaxLength,  // The config's length of the whole text, likewise.
  kDefault,    // kDefaultNewTokens, or fewer for the whole text to fit the positions.
};

// How texts start, grow and end. The default is plain decoding.
struct TextRules {
  LengthSource length_source = LengthSource::kCaller;
  int max_length = 0;
  std::string max_length_origin;
  int min_length = 0;
  std::optional<int> min_new_tokens;  // In place of min_length.
  std::optional<int> start_id;        // In place of the network's, after an encoder.
  int padding_id = 0;                 // For a batch of texts as one tensor.
  Decoding decoding;

  bool operator==(const TextRules&) const = default;
};

struct GenerationConfig {
  int max_new_tokens = kDefaultNewTokens;
  Sampling sampling;
  TextRules rules;
};

// generation_config.json, or for a model that has none, config.json.
Config generation_file_of(const ModelSource& source, const Network& network);

// What generate() would do. Throws for a key that would change its answer and is not implemented.
GenerationConfig read_generation_config(const Config& file, const Network& network, const GenerationChoices& choices);

}  // namespace floorline
