#pragma once

// What a step does for one prompt, besides finding the best candidates.

#include <cmath>

#include "kernels/beam_step/beam_step.h"
#include "kernels/choose/rank.h"
#include "kernels/team.h"

namespace floorline {

// A candidate as one integer, which is larger for a better one. 0 is none.
using BeamKey = unsigned long long;

struct BeamCandidate {
  int parent;
  int token;
  float sum;
  bool ends;
};

template <typename Team>
class PromptSearch {
 public:
  FL_TEAM PromptSearch(const BeamStep& op, int prompt)
      : op_(op),
        prompt_(prompt),
        before_(op.search.row<float>(prompt)),
        steps_(static_cast<int>(before_[BeamStep::kSteps])) {}

  // The keys of one beam's candidates, by token.
  struct Keys {
    const BeamStep& op;
    const float* scores;
    float sum_so_far;
    int prompt;
    int step;
    int first_number;

    FL_TEAM float sum(int token) const { return fmaxf(scores[token] + sum_so_far, -INFINITY); }
    FL_TEAM BeamKey operator()(int token) const {
      const int number = first_number + token;
      const float noise = op.settings.draws ? -logf(-logf(op.share_for(prompt, step, number))) : 0;
      return BeamKey{rank_of_float(sum(token) + noise)} << 32 | ~static_cast<uint32_t>(number);
    }
  };

  FL_TEAM Keys keys_of(int beam) const {
    return {op_,
            op_.scores.row<float>(row_of(beam) % op_.scores.rows),
            before_[BeamStep::kSums + beam],
            prompt_,
            steps_,
            beam * op_.scores.width};
  }

  // `best` has the keys of the best candidates, in order, and `candidates` has room for as many.
  FL_TEAM void advance(const BeamKey* best, BeamCandidate* candidates) const {
    const TextLengths lengths = TextLengths::in(op_.lengths, prompt_);
    const bool had_ended = before_[BeamStep::kHasEnded] != 0;
    Team::for_each(op_.settings.candidates, [&](int i) { candidates[i] = candidate_of(best[i], lengths); });
    Team::for_each(op_.search.width, [&](int column) { after()[column] = before_[column]; });
    Team::for_each(op_.settings.candidates,
                   [&](int i) { had_ended ? stand_still(i) : place_among_beams(candidates, i); });
    Team::for_each(1, [&](int) {
      int32_t* const verdict = op_.verdicts.row<int32_t>(prompt_);
      verdict[BeamStep::kBestParent] = verdict[BeamStep::kBestToken] = -1;
      if (!had_ended) finish_texts(candidates, lengths, verdict);
      verdict[BeamStep::kIsOver] = after()[BeamStep::kHasEnded] != 0;
    });
    const int length = lengths.first + steps_ + !had_ended;
    Team::for_each(op_.settings.beams, [&](int beam) {
      *op_.positions.row<int32_t>(row_of(beam)) = (length < lengths.last ? length : lengths.last - 1) - 1;
    });
  }

 private:
  FL_TEAM int row_of(int beam) const { return beam * op_.prompts() + prompt_; }
  FL_TEAM float* after() const { return op_.next.row<float>(prompt_); }

  FL_TEAM BeamCandidate candidate_of(BeamKey key, const TextLengths& lengths) const {
    const int number = static_cast<int>(~static_cast<uint32_t>(key));
    const int beam = number / op_.scores.width, token = number % op_.scores.width;
    bool ends = steps_ + 1 >= lengths.new_tokens();
    for (int i = 0; i < op_.end_tokens.rows; ++i) ends |= token == op_.end_tokens.index(i);
    return {row_of(beam), token, keys_of(beam).sum(token), ends};
  }

  FL_TEAM void stand_still(int beam) const {
    if (beam >= op_.settings.beams) return;
    *op_.tokens.row<int32_t>(row_of(beam)) = 0;
    *op_.parents.row<int32_t>(row_of(beam)) = row_of(beam);
  }

  static FL_TEAM float sum_as_beam(const BeamCandidate& candidate) {
    return candidate.ends ? candidate.sum + BeamStep::kUnused : candidate.sum;
  }

  // Its place is the count of those that are better.
  FL_TEAM void place_among_beams(const BeamCandidate* candidates, int own) const {
    const float sum = sum_as_beam(candidates[own]);
    int beam = 0;
    for (int i = 0; i < op_.settings.candidates; ++i)
      beam += i < own ? sum_as_beam(candidates[i]) >= sum : sum_as_beam(candidates[i]) > sum;
    if (beam >= op_.settings.beams) return;
    after()[BeamStep::kSums + beam] = sum;
    *op_.tokens.row<int32_t>(row_of(beam)) = candidates[own].token;
    *op_.parents.row<int32_t>(row_of(beam)) = candidates[own].parent;
  }

  FL_TEAM float score_of(float sum, int new_tokens) const {
    return static_cast<float>(sum / pow(static_cast<double>(new_tokens), op_.settings.length_penalty));
  }

  FL_TEAM void finish_texts(const BeamCandidate* candidates, const TextLengths& lengths, int32_t* verdict) const {
    const BeamSettings& settings = op_.settings;
    float* const finished = after() + BeamStep::kSums + settings.beams;
    for (int i = 0; i < settings.beams; ++i) {
      if (!candidates[i].ends) continue;
      const float score = score_of(candidates[i].sum, steps_ + 1);
      int place = settings.beams;
      for (; place > 0 && score > finished[place - 1]; --place)
        if (place < settings.beams) finished[place] = finished[place - 1];
      if (place < settings.beams) finished[place] = score;
      if (place > 0) continue;
      verdict[BeamStep::kBestParent] = candidates[i].parent;
      verdict[BeamStep::kBestToken] = candidates[i].token;
    }

    const float worst = finished[settings.beams - 1];
    const bool looks_ahead = settings.early_stopping == EarlyStopping::kWhenCertain && settings.length_penalty > 0;
    const float hope = score_of(after()[BeamStep::kSums], looks_ahead ? lengths.most - lengths.first : steps_ + 1);
    const bool has_enough = settings.early_stopping == EarlyStopping::kAtOnce && worst > BeamStep::kUnused;
    after()[BeamStep::kSteps] = static_cast<float>(steps_ + 1);
    after()[BeamStep::kHasEnded] = has_enough || !(hope > worst) || steps_ + 1 >= lengths.new_tokens() ? 1.F : 0.F;
  }

  const BeamStep& op_;
  int prompt_;
  const float* before_;
  int steps_;
};

}  // namespace floorline
