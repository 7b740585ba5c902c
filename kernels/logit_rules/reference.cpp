#include <algorithm>
#include <cfloat>
#include <cmath>
#include <set>
#include <span>

#include "kernels/logit_rules/logit_rules.h"

namespace floorline {
namespace {

using TokenList = std::vector<int>;

TokenList tokens_in(const Operand& operand, int row, int count) {
  TokenList tokens(operand.row<int32_t>(row), operand.row<int32_t>(row) + count);
  std::erase(tokens, LogitRules::kNoToken);
  return tokens;
}

TokenList listed_in(const Operand& list) { return list ? tokens_in(list, 0, list.rows) : TokenList(); }

// Whether the text ends with all but the last of these.
bool leads_to_last(const TokenList& text, std::span<const int> run) {
  return run.size() <= text.size() + 1 && std::equal(run.rbegin() + 1, run.rend(), text.rbegin());
}

void apply_reference_rules(const LogitRules& op, int row, std::span<double> scores) {
  const RuleSettings& settings = op.settings;
  const TextLengths lengths = TextLengths::in(op.lengths, row % op.lengths.rows);
  const int length = op.positions.index(row) + 1;
  const TokenList text = tokens_in(op.texts, row, length);
  const TokenList prompt = tokens_in(op.prompts, row % op.lengths.rows, lengths.prompt);

  const auto add_for_phrases = [&](const Operand& phrases, const auto& bias_of) {
    for (int i = 0; i < phrases.rows; ++i)
      if (const TokenList phrase = tokens_in(phrases, i, phrases.width);
          std::ssize(phrase) <= length && leads_to_last(text, phrase))
        scores[phrase.back()] += bias_of(i);
  };
  const auto penalize = [&](const TokenList& tokens, double penalty) {
    for (const int id : std::set(tokens.begin(), tokens.end())) scores[id] *= scores[id] < 0 ? penalty : 1 / penalty;
  };
  const auto ban = [&](const TokenList& tokens) {
    for (const int id : tokens) scores[id] = -INFINITY;
  };
  const auto ban_runs = [&](const TokenList& source, int size) {
    for (int first = 0; size > 0 && first + size <= std::ssize(source); ++first)
      if (const auto run = std::span(source).subspan(first, size); leads_to_last(text, run)) ban({run.back()});
  };
  const auto force = [&](const TokenList& tokens) {
    std::ranges::fill(scores, -INFINITY);
    for (const int id : tokens) scores[id] = 0;
  };

  add_for_phrases(op.biased, [&](int i) { return value_at(op.biases, i, 0); });
  if (row < op.lengths.rows) penalize(prompt, settings.prompt_penalty);
  penalize(text, settings.repetition_penalty);
  ban_runs(text, settings.ngram);
  ban_runs(prompt, settings.prompt_ngram);
  add_for_phrases(op.banned, [](int) { return -INFINITY; });
  if (length < lengths.least) ban(listed_in(op.end_tokens));
  if (settings.forced_first >= 0 && length == 1) force({settings.forced_first});
  if (op.forced_last && length + 1 == lengths.most) force(listed_in(op.forced_last));
  if (settings.makes_finite)
    for (double& score : scores) score = std::isnan(score) ? 0 : std::clamp<double>(score, -FLT_MAX, FLT_MAX);
  if (const int start = lengths.first + settings.decay_start; settings.decay_factor != 1 && length > start) {
    for (const int id : listed_in(op.end_tokens)) {
      if (scores[id] == -INFINITY && settings.decay_lifts_bans) scores[id] = INFINITY;
      if (!std::isfinite(scores[id])) continue;
      scores[id] += std::abs(scores[id]) * (std::pow(settings.decay_factor, length - start) - 1);
      if (std::abs(scores[id]) > FLT_MAX) scores[id] *= INFINITY;
    }
  }
  ban(listed_in(op.suppressed));
  if (length == (lengths.first == 1 && settings.forced_first >= 0 ? 2 : lengths.first))
    ban(listed_in(op.suppressed_first));
}

}  // namespace

std::vector<double> reference(const LogitRules& op) {
  std::vector<double> y = values_of(op.logits);
  for (int row = 0; row < op.y.rows; ++row)
    apply_reference_rules(op, row, std::span(y).subspan(int64_t{row} * op.y.width, op.y.width));
  return y;
}

}  // namespace floorline
