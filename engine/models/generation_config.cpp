#include "engine/models/generation_config.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json_file.h"
#include "engine/models/logit_rule_config.h"

namespace floorline {
namespace {

constexpr int kMostTextLength = 1 << 30;

// Refuses what generate() would do otherwise than by greedy search, sampling or beam search, or not do at all.
void refuse_other_methods(const Config& file, int beams, bool samples) {
  const auto refuse_if = [&](bool is_in_force, std::string_view key, std::string_view what) {
    if (is_in_force)
      fail("{}: \"{}\": {} is not supported, found {}. Remove the key to generate without it.", file.source(), key,
           what, excerpt(*file.find(key)));
  };
  for (const auto& [key, what] : {std::pair{"max_time", "a time limit"},
                                  {"stop_strings", "stopping at a string"},
                                  {"watermarking_config", "watermarking"},
                                  {"constraints", "constrained beam search"},
                                  {"force_words_ids", "constrained beam search"},
                                  {"decoder", "a nested config"},
                                  {"generator", "a nested config"},
                                  {"text_config", "a nested config"},
                                  {"assistant_early_exit", "drafting with the first layers"},
                                  {"assistant_ensemble_weight", "mixing in a draft model"}})
    refuse_if(file.has(key), key, what);
  for (const auto& [key, what] : {std::pair{"token_healing", "token healing"},
                                  {"use_mtp", "multi-token prediction"},
                                  {"is_assistant", "running as a draft model"}})
    refuse_if(file.flag(key, false), key, what);
  refuse_if(file.number("guidance_scale", 1) != 1, "guidance_scale", "classifier-free guidance");
  refuse_if(file.number("num_return_sequences", 1) != 1, "num_return_sequences", "more than one text for a prompt");
  refuse_if(file.text("cache_implementation", "") == "quantized", "cache_implementation", "a quantized KV cache");
  if (beams > 1) {
    refuse_if(file.number("num_beam_groups", 1) > 1, "num_beam_groups", "group beam search");
    refuse_if(file.flag("low_memory", false), "low_memory", "sequential beam search");
  } else {
    refuse_if(file.has("dola_layers"), "dola_layers", "DoLa decoding");
    refuse_if(!samples && file.number("penalty_alpha", 0) > 0 && file.number("top_k", kDefaultTopK) > 1,
              "penalty_alpha", "contrastive search");
  }
}

void read_lengths(const Config& file, const GenerationChoices& choices, GenerationConfig& config) {
  TextRules& rules = config.rules;
  if (choices.max_new_tokens) {
    config.max_new_tokens = *choices.max_new_tokens;
  } else if (file.has("max_new_tokens")) {
    rules.length_source = LengthSource::kNewTokens;
    config.max_new_tokens = file.integer("max_new_tokens", 0, 1, kMostTextLength);
  } else if (file.has("max_length")) {
    rules.length_source = LengthSource::kMaxLength;
    rules.max_length = file.integer("max_length", 0, 0, kMostTextLength);
    rules.max_length_origin = "max_length in " + file.source();
  } else {
    rules.length_source = LengthSource::kDefault;
  }
  rules.min_length = file.integer("min_length", 0, -kMostTextLength, kMostTextLength);
  if (file.has("min_new_tokens"))
    rules.min_new_tokens = file.integer("min_new_tokens", 0, -kMostTextLength, kMostTextLength);
  rules.decoding.has_least_length =
      !rules.decoding.end_tokens.empty() && rules.min_new_tokens.value_or(rules.min_length - 1) > 0;
}

float read_share(const Config& file, std::string_view key, double fallback, bool may_be_zero) {
  const double share = file.number(key, fallback);
  if (!((may_be_zero ? share >= 0 : share > 0) && share <= 1))
    fail("{}: \"{}\": expected {} 1, found {}.", file.source(), key, may_be_zero ? "0 to" : "over 0, up to", share);
  return static_cast<float>(share);
}

Filters read_filters(const Config& file, const GenerationChoices& choices) {
  const auto mass = [&](std::string_view key, bool may_be_zero) {
    return file.number(key, 1) >= 1 ? 1 : read_share(file, key, 1, may_be_zero);
  };
  const auto cutoff = [&](std::string_view key) {
    const double least = file.number(key, 0);
    return least > 0 && least < 1 ? static_cast<float>(least) : 0;
  };
  return {.temperature = choices.temperature ? *choices.temperature : read_positive(file, "temperature"),
          .top_h = file.has("top_h") ? read_share(file, "top_h", 1, false) : 0,
          .top_k = choices.top_k ? *choices.top_k : file.integer("top_k", kDefaultTopK, 0, kMostTextLength),
          .top_p = choices.top_p ? *choices.top_p : mass("top_p", true),
          .min_p = read_share(file, "min_p", 0, true),
          .typical_p = mass("typical_p", false),
          .epsilon = cutoff("epsilon_cutoff"),
          .eta = cutoff("eta_cutoff")};
}

EarlyStopping read_early_stopping(const Config& file) {
  const nlohmann::json* value = file.find("early_stopping");
  if (!value || *value == false) return EarlyStopping::kWhenUnlikely;
  if (*value == true) return EarlyStopping::kAtOnce;
  if (*value == "never") return EarlyStopping::kWhenCertain;
  fail("{}: \"early_stopping\": expected true, false or \"never\", found {}.", file.source(), excerpt(*value));
}

// Each beam may end with each end token, and there must be enough that go on.
BeamSettings read_search(const Config& file, int beams, int end_tokens, const Limit& vocabulary) {
  const int for_each_beam = std::min(std::max(2, 1 + end_tokens), vocabulary.value);
  if (int64_t{for_each_beam} * beams > BeamSettings::kMostCandidates)
    fail("{}: \"eos_token_id\": expected at most {} ids with {} beams, found {}. Use fewer beams.", file.source(),
         BeamSettings::kMostCandidates / beams - 1, beams, end_tokens);
  return {.beams = beams,
          .candidates = for_each_beam * beams,
          .length_penalty = file.number("length_penalty", 1),
          .early_stopping = read_early_stopping(file)};
}

// Choose has a temperature, top-k and top-p of its own, and is faster with them.
void sample_with(const Filters& filters, GenerationConfig& config) {
  Decoding& decoding = config.rules.decoding;
  const Filters usual{.temperature = filters.temperature, .top_k = filters.top_k, .top_p = filters.top_p};
  if (!decoding.searches() && filters == usual) {
    config.sampling = {filters.temperature, filters.top_k, filters.top_p};
    return;
  }
  decoding.filters = filters;
  decoding.search.draws = decoding.searches();
  config.sampling = {.temperature = 1};
}

}  // namespace

Config generation_file_of(const ModelSource& source, const Network& network) {
  if (!source.files())
    return Config::parse(network.end_id ? fmt::format("{{\"eos_token_id\": {}}}", *network.end_id) : "{}",
                         source.name());
  Config config = source.config();
  const bool owns_folder = std::filesystem::path(config.source()).filename() == "config.json";
  if (!owns_folder || !network.generates()) return config;
  if (constexpr std::string_view kOwnCode = "custom_generate/generate.py"; source.files()->has(kOwnCode))
    fail("{}/{}: a checkpoint's own code is never run. Remove it to generate as transformers does without it.",
         source.files()->name(), kOwnCode);
  const std::optional<std::filesystem::path> path = source.files()->find("generation_config.json");
  return path ? Config::read(*path) : config;
}

GenerationConfig read_generation_config(const Config& file, const Network& network, const GenerationChoices& choices) {
  const int beams = choices.beams ? *choices.beams : file.integer("num_beams", 1, 1, BeamSettings::kMostBeams);
  const bool samples = choices.samples() ? choices.temperature != 0 : file.flag("do_sample", false);
  refuse_other_methods(file, beams, samples);

  GenerationConfig config;
  Decoding& decoding = config.rules.decoding = read_logit_rules(file, network.vocabulary);
  read_lengths(file, choices, config);

  const std::vector<int> end_ids = file.integers("eos_token_id", -kMostTextLength, kMostTextLength);
  const auto end_count = static_cast<int>(end_ids.size());
  config.rules.padding_id =
      file.integer("pad_token_id", end_ids.empty() ? 0 : end_ids.front(), -kMostTextLength, kMostTextLength);
  if (network.decoder) {
    const std::string_view key = file.has("decoder_start_token_id") ? "decoder_start_token_id" : "bos_token_id";
    config.rules.start_id = file.integer(key, network.decoder->start_id, 0, network.vocabulary.value - 1);
  }

  const bool renormalizes = file.flag("renormalize_logits", false);
  if (beams > 1) {
    decoding.search = read_search(file, beams, end_count, network.vocabulary);
    decoding.renormalizes = renormalizes;
  }
  // In generate(), decay makes a banned end token's score NaN. Greedy search takes that as the largest, and the other
  // methods have no answer that is defined.
  decoding.rules.decay_lifts_bans = decoding.rules.decay_factor > 1 && beams == 1 && !samples && !renormalizes;
  if (samples) {
    Filters filters = read_filters(file, choices);
    if (beams > 1) filters.least_kept = std::max(2, 1 + end_count);
    sample_with(filters, config);
  }
  return config;
}

}  // namespace floorline
