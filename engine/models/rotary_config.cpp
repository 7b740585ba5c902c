// A frequency is multiplied by positions past 100,000, so each is worked out in fp32 where transformers does that.

#include "engine/models/rotary_config.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "base/names.h"
#include "engine/models/settings.h"

namespace floorline {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

struct Rope {
  Config settings;
  double base;
  int positions;
  int trained_positions;

  double positive(std::string_view key, std::optional<double> fallback = {}) const {
    if (!fallback && !settings.has(key)) fail("{}: \"{}\" is missing.", settings.source(), key);
    const double value = settings.number(key, fallback.value_or(0));
    if (!(value > 0) || !std::isfinite(value))
      fail("{}: \"{}\": expected a number above 0, found {}.", settings.source(), key, value);
    return value;
  }

  // transformers takes a zero for an absent value here.
  double nonzero(std::string_view key, double fallback) const {
    return settings.number(key, 0) == 0 ? fallback : positive(key);
  }
};

void scale_linearly(const Rope& rope, RotaryFrequencies& rotary) {
  const auto factor = static_cast<float>(rope.positive("factor"));
  for (float& frequency : rotary.frequencies) frequency /= factor;
}

// Slow waves are slowed by the factor, fast ones stay, and those between get a blend.
void scale_as_llama3(const Rope& rope, RotaryFrequencies& rotary) {
  const auto factor = static_cast<float>(rope.positive("factor"));
  const double low = rope.positive("low_freq_factor"), high = rope.positive("high_freq_factor");
  for (float& frequency : rotary.frequencies) {
    const double turns = rope.trained_positions / (kTurn / frequency);
    const auto kept = static_cast<float>(turns < low ? 0 : turns >= high ? 1 : (turns - low) / (high - low));
    frequency = (1 - kept) * frequency / factor + kept * frequency;
  }
}

double yarn_scale(const Rope& rope, double factor) {
  if (rope.settings.has("attention_factor")) return rope.positive("attention_factor");
  const auto growth = [&](double weight) { return factor <= 1 ? 1 : 0.1 * weight * std::log(factor) + 1; };
  const double own = rope.nonzero("mscale", 0), of_all = rope.nonzero("mscale_all_dim", 0);
  return own > 0 && of_all > 0 ? growth(own) / growth(of_all) : growth(1);
}

// The same idea, with a blend that is linear in the frequency's index, and longer vectors.
void scale_as_yarn(const Rope& rope, RotaryFrequencies& rotary) {
  const double factor =
      rope.settings.is_null("factor") ? 1.0 * rope.positions / rope.trained_positions : rope.positive("factor");
  const int half = static_cast<int>(rotary.frequencies.size());
  const auto index_that_turns = [&](double times) {
    return half * std::log(rope.trained_positions / (times * kTurn)) / std::log(rope.base);
  };
  double first = index_that_turns(rope.nonzero("beta_fast", 32)), last = index_that_turns(rope.nonzero("beta_slow", 1));
  if (rope.settings.flag("truncate", !rope.settings.is_null("truncate")))
    first = std::floor(first), last = std::ceil(last);
  first = std::max(first, 0.0);
  last = std::min(last, 2.0 * half - 1);
  for (int i = 0; i < half; ++i) {
    const auto slowed = static_cast<float>(std::clamp((i - first) / (last == first ? 0.001 : last - first), 0.0, 1.0));
    float& frequency = rotary.frequencies[i];
    frequency = frequency / static_cast<float>(factor) * slowed + frequency * (1 - slowed);
  }
  rotary.scale = static_cast<float>(yarn_scale(rope, factor));
}

using Scaling = void (*)(const Rope&, RotaryFrequencies&);

constexpr Names<Scaling, 4> kScalings{{{"default", [](const Rope&, RotaryFrequencies&) {}},
                                       {"linear", scale_linearly},
                                       {"llama3", scale_as_llama3},
                                       {"yarn", scale_as_yarn}}};

Scaling scaling_in(const Config& settings) {
  const std::string_view key = key_in_use(settings, "rope_type", "type");
  const std::string type = settings.text(key, "default");
  if (const std::optional<Scaling> scaling = value_in(kScalings, type)) return *scaling;
  fail("{}: \"{}\": expected one of {}, found the rotary type \"{}\", which is not supported. {}", settings.source(),
       key, fmt::join(names_of(kScalings), ", "), type, kUseAnalyze);
}

}  // namespace

RotaryFrequencies read_rotary(const Config& config, int head_size, int positions) {
  const Config old = config.section("rope_scaling");
  Rope rope{.settings = old.keys().empty() ? config.section("rope_parameters") : old, .positions = positions};
  const Scaling scaling = scaling_in(rope.settings);
  for (const char* key : {"full_attention", "sliding_attention"})
    refuse_key(rope.settings, key, fmt::format("All layers must turn alike. {}", kUseAnalyze));

  const auto holder_of = [&](std::string_view key) -> const Config& {
    return rope.settings.has(key) ? rope.settings : config;
  };
  if (const double share = holder_of("partial_rotary_factor").number("partial_rotary_factor", 1); share != 1)
    fail("{}: \"partial_rotary_factor\": expected 1, found {}, which is not supported. {}", config.source(), share,
         kUseAnalyze);
  rope.base = holder_of("rope_theta").number("rope_theta", 10000);
  if (!(rope.base > 1) || !std::isfinite(static_cast<float>(rope.base)))
    fail("{}: \"rope_theta\": expected a number above 1, found {}.", config.source(), rope.base);
  constexpr std::string_view kTrained = "original_max_position_embeddings";
  rope.trained_positions =
      (config.has(kTrained) ? config : rope.settings).integer(kTrained, positions, 1, kMaxTableEntries);

  RotaryFrequencies rotary;
  for (int i = 0; i < head_size; i += 2)
    rotary.frequencies.push_back(1 / std::pow(static_cast<float>(rope.base), static_cast<float>(i) / head_size));
  scaling(rope, rotary);
  return rotary;
}

}  // namespace floorline
