#pragma once

#include "kernels/contract/declarations.h"
#include "kernels/logit_rules/text_lengths.h"

namespace floorline {

// The rules that need no list of tokens. Each is off by default.
struct RuleSettings {
  float prompt_penalty = 1;      // For the prompt's tokens: divides a positive score, and multiplies a negative one.
  float repetition_penalty = 1;  // The same, for the text's.
  int ngram = 0;                 // No run of this many tokens comes twice in the text.
  int prompt_ngram = 0;          // None of the prompt's runs of this many comes in it.
  int forced_first = -1;         // The only token that may follow a text of one.
  bool makes_finite = false;
  int decay_start = 0;  // For each new token past this many, an end token's score gains by the factor.
  double decay_factor = 1;
  bool decay_lifts_bans = false;  // An end token that is ruled out then gets infinity.

  bool operator==(const RuleSettings&) const = default;
};

// transformers' logits processors, in its order: biases, the two penalties, the two n-gram rules, banned phrases, the
// least length, forced tokens, making finite, decay, and suppressed tokens. What is ruled out gets -infinity.
//
// Row r continues prompt r % prompts. As in transformers, only a prompt's first beam has the prompt penalty.
//
// A table of phrases has one in each row, with kNoToken in front of the shorter ones. A phrase bears on its last token
// when the text ends with the others, and is no shorter than the whole phrase. All lists and tables are optional.
struct LogitRules {
  static constexpr std::string_view kName = "logit_rules";
  static constexpr int kNoToken = -1;

  Operand logits;            // [rows, width]
  Operand texts;             // [at least rows, any]
  Operand positions;         // [at least rows, 1]: of each text's last token
  Operand prompts;           // [prompts, any]
  Operand lengths;           // [prompts, TextLengths::kColumns]
  Operand end_tokens;        // [any, 1], no two the same
  Operand biased;            // Phrases, in the order of their last tokens
  Operand biases;            // [biased.rows, 1], fp32
  Operand banned;            // Phrases
  Operand forced_last;       // [any, 1]: the only tokens that may bring a text to its most
  Operand suppressed;        // [any, 1]
  Operand suppressed_first;  // [any, 1]: as the first new token, or the one after forced_first
  Operand y;                 // [rows, width], fp32
  RuleSettings settings;

  auto inputs() {
    return std::array{&logits, &texts,  &positions, &prompts,     &lengths,    &end_tokens,
                      &biased, &biases, &banned,    &forced_last, &suppressed, &suppressed_first};
  }
  auto outputs() { return std::array{&y}; }

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static LogitRules from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;

  static Variants<LogitRules> cpu_variants();
  static Variants<LogitRules> cuda_variants();
};

std::vector<double> reference(const LogitRules& op);

// Texts that are far from their ends. The first has `prompt` tokens in its prompt.
Fill seeded_text_lengths(const Operand& lengths, int prompt, int most, Random& random);

}  // namespace floorline
