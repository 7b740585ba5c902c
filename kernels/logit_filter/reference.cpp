#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>

#include "kernels/logit_filter/logit_filter.h"

namespace floorline {
namespace {

// The tokens that are left in a row, the likeliest first.
class SortedTokens {
 public:
  struct Token {
    int id = 0;
    double order = 0;
    double probability = 0;

    double entropy() const { return probability > 0 ? -probability * std::log(probability) : 0; }
  };

  explicit SortedTokens(std::span<double> scores) : scores_(scores) {
    const double largest = std::ranges::max(scores);
    double total = 0;
    for (int id = 0; id < std::ssize(scores); ++id)
      if (scores[id] > -INFINITY)
        total +=
            tokens_.emplace_back(Token{id, -scores[id], scores[id] == largest ? 1 : std::exp(scores[id] - largest)})
                .probability;
    for (Token& token : tokens_) token.probability /= total;
    std::ranges::sort(tokens_, {}, &Token::order);
  }

  double likeliest() const { return tokens_.empty() ? 0 : tokens_.front().probability; }
  double entropy() const {
    return std::transform_reduce(tokens_.begin(), tokens_.end(), 0.0, std::plus(), std::mem_fn(&Token::entropy));
  }

  void sort_by_nearness_to(double surprise) {
    for (Token& token : tokens_) token.order = static_cast<float>(std::abs(-std::log(token.probability) - surprise));
    std::ranges::sort(tokens_, {}, &Token::order);
  }

  int count_to_reach(double mass) const {
    int count = 0;
    for (; count < std::ssize(tokens_) && mass > 0; ++count) mass -= tokens_[count].probability;
    return count;
  }

  // Equals that do not all fit are all left out.
  int count_within(double entropy) const {
    for (const Token& token : tokens_) {
      entropy -= token.entropy();
      if (entropy < 0) return std::ranges::find(tokens_, token.order, &Token::order) - tokens_.begin();
    }
    return std::ssize(tokens_);
  }

  int count_as_likely_as(double least) const {
    return std::ranges::count_if(tokens_, [&](const Token& token) { return token.probability >= least; });
  }

  // And any equal to the last of them.
  void keep_first(int count, int least) const {
    count = std::max(count, least);
    for (int i = count; i < std::ssize(tokens_); ++i)
      if (tokens_[i].order > tokens_[count - 1].order) scores_[tokens_[i].id] = -INFINITY;
  }

 private:
  std::span<double> scores_;
  std::vector<Token> tokens_;
};

void apply_reference_filters(const Filters& filters, std::span<double> scores) {
  const auto filter = [&](bool is_on, int least, const auto& count_kept) {
    if (!is_on) return;
    SortedTokens tokens(scores);
    tokens.keep_first(count_kept(tokens), least);
  };
  const int least = filters.least_kept;
  filter(filters.top_h > 0, 1, [](SortedTokens&) { return Filters::kTopHTokens; });
  filter(filters.top_h > 0 && filters.top_h < 1, 1,
         [&](SortedTokens& tokens) { return tokens.count_within(filters.top_h * tokens.entropy()); });
  filter(filters.top_k > 0, least, [&](SortedTokens&) { return filters.top_k; });
  filter(filters.top_p < 1, least, [&](SortedTokens& tokens) { return tokens.count_to_reach(filters.top_p); });
  filter(filters.min_p > 0, least,
         [&](SortedTokens& tokens) { return tokens.count_as_likely_as(filters.min_p * tokens.likeliest()); });
  filter(filters.typical_p < 1, least, [&](SortedTokens& tokens) {
    tokens.sort_by_nearness_to(tokens.entropy());
    return tokens.count_to_reach(filters.typical_p);
  });
  filter(filters.epsilon > 0, least, [&](SortedTokens& tokens) { return tokens.count_as_likely_as(filters.epsilon); });
  filter(filters.eta > 0, least, [&](SortedTokens& tokens) {
    const double eta = filters.eta;
    return tokens.count_as_likely_as(std::min(eta, std::sqrt(eta) * std::exp(-tokens.entropy())));
  });
}

}  // namespace

// The filters see the scores as y holds them.
std::vector<double> reference(const LogitFilter& op) {
  std::vector<double> y = values_of(op.logits);
  for (double& score : y) score = std::isnan(score) ? -INFINITY : static_cast<float>(score / op.filters.temperature);
  for (int row = 0; row < op.y.rows; ++row)
    apply_reference_filters(op.filters, std::span(y).subspan(int64_t{row} * op.y.width, op.y.width));
  return y;
}

}  // namespace floorline
