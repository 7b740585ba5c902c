#pragma once

// The rules on one row of scores, in place. Most touch only the few tokens that a text or a list names.

#include <cfloat>
#include <cmath>

#include "kernels/logit_rules/logit_rules.h"
#include "kernels/team.h"

namespace floorline {

// The floats that a row needs for its work.
constexpr int rule_scratch_size(const LogitRules& op) {
  return op.texts.width > op.prompts.width ? op.texts.width : op.prompts.width;
}

template <typename Team>
class RowRules {
 public:
  FL_TEAM RowRules(const LogitRules& op, int row, float* workspace)
      : op_(op),
        lengths_(TextLengths::in(op.lengths, row % op.lengths.rows)),
        prompt_{op.prompts.row<int32_t>(row % op.lengths.rows), lengths_.prompt},
        text_{op.texts.row<int32_t>(row), op.positions.index(row) + 1},
        scores_(op.y.row<float>(row)),
        scratch_(workspace + int64_t{row} * rule_scratch_size(op)),
        is_first_beam_(row < op.lengths.rows) {}

  FL_TEAM void apply() const {
    const RuleSettings& settings = op_.settings;
    if (op_.biased) add_biases();
    if (settings.prompt_penalty != 1 && is_first_beam_) penalize(prompt_, settings.prompt_penalty);
    if (settings.repetition_penalty != 1) penalize(text_, settings.repetition_penalty);
    if (settings.ngram > 0) ban_runs_of(text_, settings.ngram);
    if (settings.prompt_ngram > 0) ban_runs_of(prompt_, settings.prompt_ngram);
    if (op_.banned) ban_phrases();
    if (text_.size < lengths_.least) set_each(op_.end_tokens, -INFINITY);

    const bool forces_first = settings.forced_first >= 0 && lengths_.first == 1;
    if (forces_first && text_.size == 1)
      Team::for_each(op_.y.width, [&](int id) { scores_[id] = id == settings.forced_first ? 0 : -INFINITY; });
    if (op_.forced_last && text_.size == lengths_.most - 1) {
      Team::for_each(op_.y.width, [&](int id) { scores_[id] = -INFINITY; });
      set_each(op_.forced_last, 0);
    }

    if (settings.makes_finite) make_finite();
    if (const int excess = text_.size - lengths_.first - settings.decay_start; settings.decay_factor != 1 && excess > 0)
      favor_ending(pow(settings.decay_factor, static_cast<double>(excess)) - 1);
    set_each(op_.suppressed, -INFINITY);
    if (text_.size == lengths_.first + forces_first) set_each(op_.suppressed_first, -INFINITY);
  }

 private:
  struct Tokens {
    const int32_t* ids;
    int size;
  };

  FL_TEAM bool text_ends_with(const int32_t* ids, int count) const {
    for (int i = 0; i < count; ++i)
      if (text_.ids[text_.size - count + i] != ids[i]) return false;
    return true;
  }

  static FL_TEAM int last_token(const Operand& phrases, int row) {
    return phrases.row<int32_t>(row)[phrases.width - 1];
  }

  FL_TEAM bool bears(const Operand& phrases, int row) const {
    const int32_t* last = phrases.row<int32_t>(row) + phrases.width - 1;
    for (int back = 1; back < phrases.width && last[-back] != LogitRules::kNoToken; ++back)
      if (back >= text_.size || last[-back] != text_.ids[text_.size - back]) return false;
    return true;
  }

  // The first phrase for a token adds the biases of them all.
  FL_TEAM void add_biases() const {
    Team::for_each(op_.biased.rows, [&](int first) {
      const int id = last_token(op_.biased, first);
      if (first > 0 && last_token(op_.biased, first - 1) == id) return;
      double score = scores_[id];
      for (int row = first; row < op_.biased.rows && last_token(op_.biased, row) == id; ++row)
        if (bears(op_.biased, row)) score += *op_.biases.row<float>(row);
      scores_[id] = static_cast<float>(score);
    });
  }

  // All are read before any is written, so a token that comes twice is penalized once.
  FL_TEAM void penalize(Tokens tokens, float penalty) const {
    Team::for_each(tokens.size, [&](int i) {
      const float score = scores_[tokens.ids[i]];
      scratch_[i] = score < 0 ? score * penalty : score / penalty;
    });
    Team::for_each(tokens.size, [&](int i) { store_in_unison(scores_[tokens.ids[i]], scratch_[i]); });
  }

  FL_TEAM void ban_runs_of(Tokens source, int run) const {
    if (text_.size < run - 1) return;
    Team::for_each(source.size - run + 1, [&](int first) {
      if (text_ends_with(source.ids + first, run - 1)) store_in_unison(scores_[source.ids[first + run - 1]], -INFINITY);
    });
  }

  FL_TEAM void ban_phrases() const {
    Team::for_each(op_.banned.rows, [&](int row) {
      if (bears(op_.banned, row)) store_in_unison(scores_[last_token(op_.banned, row)], -INFINITY);
    });
  }

  FL_TEAM void set_each(const Operand& tokens, float score) const {
    if (tokens) Team::for_each(tokens.rows, [&](int i) { store_in_unison(scores_[tokens.index(i)], score); });
  }

  FL_TEAM void make_finite() const {
    Team::for_each(op_.y.width, [&](int id) {
      const float score = scores_[id];
      scores_[id] = score != score ? 0 : fminf(fmaxf(score, -FLT_MAX), FLT_MAX);
    });
  }

  FL_TEAM void favor_ending(double gain) const {
    Team::for_each(op_.end_tokens.rows, [&](int i) {
      float& score = scores_[op_.end_tokens.index(i)];
      if (fabsf(score) <= FLT_MAX) {
        score = static_cast<float>(score + fabsf(score) * gain);
      } else if (score < 0 && op_.settings.decay_lifts_bans) {
        score = INFINITY;
      }
    });
  }

  const LogitRules& op_;
  TextLengths lengths_;
  Tokens prompt_;
  Tokens text_;
  float* scores_;
  float* scratch_;
  bool is_first_beam_;
};

}  // namespace floorline
