#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "kernels/beam_step/beam_step.h"

namespace floorline {
namespace {

struct Continuation {
  int parent = 0;
  int token = 0;
  double sum = 0;
  double merit = 0;
};

// The step's candidates, in order.
std::vector<Continuation> best_continuations(const BeamStep& op, int prompt) {
  std::vector<Continuation> all;
  const auto step = static_cast<int>(value_at(op.search, prompt, BeamStep::kSteps));
  for (int beam = 0; beam < op.settings.beams; ++beam) {
    const int row = beam * op.prompts() + prompt;
    for (int token = 0; token < op.scores.width; ++token) {
      double sum =
          value_at(op.scores, row % op.scores.rows, token) + value_at(op.search, prompt, BeamStep::kSums + beam);
      if (std::isnan(sum)) sum = -INFINITY;
      const double share = op.share_for(prompt, step, std::ssize(all));
      all.push_back({row, token, sum, op.settings.draws ? static_cast<float>(sum - std::log(-std::log(share))) : sum});
    }
  }
  std::ranges::stable_sort(all, std::greater(), &Continuation::merit);
  all.resize(op.settings.candidates);
  return all;
}

// Moves a prompt's search on and fills its verdict. Returns its next beams.
std::vector<Continuation> take_reference_step(const BeamStep& op, int prompt, std::span<double> search,
                                              std::span<double> verdict) {
  const BeamSettings& settings = op.settings;
  const TextLengths lengths = TextLengths::in(op.lengths, prompt);
  const double new_tokens = ++search[BeamStep::kSteps];
  const bool is_last = lengths.first + new_tokens >= lengths.last;
  const std::vector<double> end_tokens = values_of(op.end_tokens);
  const std::span finished = search.last(settings.beams);

  std::vector<Continuation> beams = best_continuations(op, prompt);
  for (int i = 0; i < settings.candidates; ++i) {
    Continuation& candidate = beams[i];
    if (!is_last && std::ranges::count(end_tokens, candidate.token) == 0) continue;
    const double score = static_cast<float>(candidate.sum / std::pow(new_tokens, settings.length_penalty));
    candidate.sum = static_cast<float>(candidate.sum + BeamStep::kUnused);
    if (i >= settings.beams) continue;
    if (score > finished.front()) {
      verdict[BeamStep::kBestParent] = candidate.parent;
      verdict[BeamStep::kBestToken] = candidate.token;
    }
    finished.back() = std::max(finished.back(), score);
    std::ranges::sort(finished, std::greater());
  }
  std::ranges::stable_sort(beams, std::greater(), &Continuation::sum);
  for (int beam = 0; beam < settings.beams; ++beam) search[BeamStep::kSums + beam] = beams[beam].sum;

  const double best_length = settings.early_stopping == EarlyStopping::kWhenCertain && settings.length_penalty > 0
                                 ? lengths.most - lengths.first
                                 : new_tokens;
  const bool may_improve =
      static_cast<float>(beams.front().sum / std::pow(best_length, settings.length_penalty)) > finished.back();
  const bool is_full = finished.back() > BeamStep::kUnused;
  search[BeamStep::kHasEnded] =
      is_last || !may_improve || (is_full && settings.early_stopping == EarlyStopping::kAtOnce);
  return beams;
}

}  // namespace

std::vector<std::vector<double>> reference(const BeamStep& op) {
  std::vector<double> tokens(op.tokens.rows), positions(op.tokens.rows), parents(op.tokens.rows);
  std::vector<double> verdicts(int64_t{op.prompts()} * BeamStep::kVerdictColumns, -1), next = values_of(op.search);
  for (int prompt = 0; prompt < op.prompts(); ++prompt) {
    const std::span search = std::span(next).subspan(int64_t{prompt} * op.search.width, op.search.width);
    const std::span verdict = std::span(verdicts).subspan(int64_t{prompt} * BeamStep::kVerdictColumns);
    const std::vector<Continuation> beams = search[BeamStep::kHasEnded] != 0
                                                ? std::vector<Continuation>()
                                                : take_reference_step(op, prompt, search, verdict);
    verdict[BeamStep::kIsOver] = search[BeamStep::kHasEnded];

    const TextLengths lengths = TextLengths::in(op.lengths, prompt);
    for (int beam = 0, row = prompt; beam < op.settings.beams; ++beam, row += op.prompts()) {
      tokens[row] = beams.empty() ? 0 : beams[beam].token;
      parents[row] = beams.empty() ? row : beams[beam].parent;
      positions[row] = std::min<double>(lengths.first + search[BeamStep::kSteps], lengths.last - 1) - 1;
    }
  }
  return {tokens, positions, parents, verdicts, next};
}

}  // namespace floorline
