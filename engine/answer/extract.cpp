#include "engine/answer/extract.h"

#include <algorithm>
#include <cmath>

namespace floorline {
namespace {

constexpr int kLongestAnswer = 15;

std::vector<double> softmax_over(std::span<const float> logits, const std::vector<int>& positions) {
  const float largest = logits[std::ranges::max(positions, {}, [&](int position) { return logits[position]; })];
  std::vector<double> probabilities(logits.size());
  double sum = 0;
  for (const int position : positions) sum += probabilities[position] = std::exp(logits[position] - largest);
  for (double& probability : probabilities) probability /= sum;
  return probabilities;
}

}  // namespace

Extract best_span(const Sequence& sequence, const TextRow* row, std::span<const float> start_logits,
                  std::span<const float> end_logits) {
  std::vector<int> context = sequence.positions;
  if (row) std::erase_if(context, [tokens = row->tokens()](int position) { return tokens[position].segment != 1; });

  // The first token stands for "no answer", so it shares in the probability.
  std::vector<int> rivals = context;
  if (row && context.front() != 0) rivals.push_back(0);
  const std::vector<double> starts = softmax_over(start_logits, rivals), ends = softmax_over(end_logits, rivals);

  int first = context.front(), last = first;
  for (const int start : context)
    for (int end = start; end < std::min(start + kLongestAnswer, context.back() + 1); ++end)
      if (starts[start] * ends[end] > starts[first] * ends[last]) std::tie(first, last) = std::pair(start, end);
  const int skipped = row ? row->window.skipped_before : 0;
  return {.span = sequence.span(first + skipped, last + skipped, static_cast<float>(starts[first] * ends[last])),
          .windows = row ? static_cast<int>(row->text->windows.size()) : 1};
}

}  // namespace floorline
