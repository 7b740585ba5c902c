#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "kernels/beam_step/beam_step.h"
#include "kernels/logit_filter/logit_filter.h"
#include "kernels/logit_rules/logit_rules.h"

namespace floorline {

using Ids = std::vector<int32_t>;

// What lies between a model's logits and its next token, besides a Sampling. The default is plain decoding. Every id is
// within the vocabulary.
struct Decoding {
  Ids end_tokens;

  // For LogitRules.
  RuleSettings rules;
  bool has_least_length = false;
  std::map<Ids, float> biases;
  std::vector<Ids> banned;
  Ids forced_last;
  Ids suppressed;
  Ids suppressed_first;

  std::optional<Filters> filters;

  BeamSettings search;
  bool renormalizes = false;  // A search's scores, after the rules and filters.

  bool holds_positions = false;  // Some texts of the batch stop early, and would run out of the cache.

  bool searches() const { return search.beams > 1; }
  bool has_rules() const {
    return rules != RuleSettings{} || has_least_length || !biases.empty() || !banned.empty() || !forced_last.empty() ||
           !suppressed.empty() || !suppressed_first.empty();
  }

  bool operator==(const Decoding&) const = default;
};

}  // namespace floorline
