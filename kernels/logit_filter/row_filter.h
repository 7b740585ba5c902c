#pragma once

// The filters on one row of scores, in place. Nothing is sorted: each comes down to the least rank that it keeps, which
// is found a bit at a time, with a sweep over the row for each bit. Most GPUs are slow in fp64, so a sweep weighs only
// the tokens that are still in doubt, and counts are integers.

#include <cmath>

#include "kernels/choose/rank.h"
#include "kernels/logit_filter/logit_filter.h"
#include "kernels/team.h"

namespace floorline {

template <typename Team>
class RowFilter {
 public:
  // logit_at(id) is the row's input.
  template <typename LogitAt>
  static FL_TEAM void apply(const LogitFilter& op, int row, const LogitAt& logit_at) {
    const Filters& filters = op.filters;
    RowFilter filter(op.y.row<float>(row), op.y.width, filters.least_kept);
    Team::for_each(op.y.width,
                   [&](int id) { filter.scores_[id] = fmaxf(logit_at(id) / filters.temperature, -INFINITY); });
    if (filters.top_h > 0) filter.keep_top_h(filters.top_h);
    if (filters.top_k > 0) filter.keep_top_k(filters.top_k > filters.least_kept ? filters.top_k : filters.least_kept);
    if (filters.top_p < 1) filter.keep_top_p(filters.top_p);
    if (filters.min_p > 0) filter.keep_min_p(filters.min_p);
    if (filters.typical_p < 1) filter.keep_typical(filters.typical_p);
    if (filters.epsilon > 0) filter.keep_epsilon(filters.epsilon);
    if (filters.eta > 0) filter.keep_eta(filters.eta);
  }

 private:
  // Each gives a token's rank or weight from its score.
  struct ByScore {
    constexpr uint32_t operator()(float score) const { return rank_of_float(score); }
  };
  struct One {
    constexpr int operator()(float) const { return 1; }
  };
  struct Probability {
    float largest;
    double log_total;

    // The largest score has its share even if it is infinite.
    constexpr double surprise(float score) const {
      return log_total - (score == largest ? 0 : double{score} - largest);
    }
    FL_TEAM double operator()(float score) const { return exp(-surprise(score)); }
  };

  FL_TEAM RowFilter(float* scores, int width, int least_kept)
      : scores_(scores), width_(width), least_kept_(least_kept) {}

  // Over those of the tokens that are left which count.
  template <typename Term, typename Counts = One>
  FL_TEAM auto sum(const Term& term, const Counts& counts = {}) const {
    using Sum = decltype(term(0.F));
    const auto take = [&](Sum& total, int id) {
      if (const float score = scores_[id]; score > -INFINITY && counts(score)) total += term(score);
    };
    return Team::map_reduce(width_, Sum{}, take, [](Sum a, Sum b) { return a + b; });
  }

  FL_TEAM Probability softmax() const {
    const auto take = [&](float& largest, int id) { largest = fmaxf(largest, scores_[id]); };
    const Probability unscaled{Team::map_reduce(width_, -INFINITY, take, [](float a, float b) { return fmaxf(a, b); }),
                               0};
    return {unscaled.largest, log(sum(unscaled))};
  }

  FL_TEAM double entropy(const Probability& probability) const {
    return sum([&](float score) { return probability(score) * probability.surprise(score); });
  }

  // The highest rank from which the weights add up to `goal`, or 0 if there is none.
  template <typename Rank, typename Weigh>
  FL_TEAM uint32_t rank_to_reach(double goal, const Rank& rank, const Weigh& weigh) const {
    uint32_t found = 0, highest = UINT32_MAX;
    double above_highest = 0;
    for (uint32_t bit = 1U << 31; bit > 0; bit /= 2) {
      const uint32_t tried = found | bit;
      const double reached =
          above_highest + sum(weigh, [&](float score) { return rank(score) - tried <= highest - tried; });
      if (reached >= goal) {
        found = tried;
      } else {
        highest = tried - 1;
        above_highest = reached;
      }
    }
    return found;
  }

  // Keeps those that are wanted, and the first `count` by rank.
  template <typename Rank, typename IsWanted>
  FL_TEAM void keep(int count, const Rank& rank, const IsWanted& is_wanted) const {
    const bool are_enough = sum(One(), is_wanted) >= count;
    const uint32_t least = are_enough ? UINT32_MAX : rank_to_reach(count, rank, One());
    Team::for_each(width_, [&](int id) {
      if (const float score = scores_[id]; score > -INFINITY && rank(score) < least && !is_wanted(score))
        scores_[id] = -INFINITY;
    });
  }

  template <typename Rank>
  FL_TEAM void keep_mass(double mass, const Rank& rank, const Probability& probability) const {
    const uint32_t least = rank_to_reach(mass, rank, probability);
    keep(least_kept_, rank, [&](float score) { return rank(score) >= least; });
  }

  FL_TEAM void keep_as_likely_as(double least, const Probability& probability) const {
    keep(least_kept_, ByScore(), [&](float score) { return probability(score) >= least; });
  }

  FL_TEAM void keep_top_k(int count) const {
    keep(count, ByScore(), [](float) { return false; });
  }

  FL_TEAM void keep_top_h(double share) const {
    keep_top_k(Filters::kTopHTokens);
    if (share >= 1) return;
    const Probability probability = softmax();
    const uint32_t too_many = rank_to_reach(share * entropy(probability), ByScore(), [&](float score) {
      return probability(score) * probability.surprise(score);
    });
    keep(1, ByScore(), [&](float score) { return rank_of_float(score) > too_many; });
  }

  FL_TEAM void keep_top_p(double mass) const { keep_mass(mass, ByScore(), softmax()); }

  FL_TEAM void keep_min_p(double share) const {
    const Probability probability = softmax();
    keep_as_likely_as(share * probability(probability.largest), probability);
  }

  FL_TEAM void keep_typical(double mass) const {
    const Probability probability = softmax();
    // How far below the largest score the surprise equals the entropy.
    const auto typical = static_cast<float>(entropy(probability) - probability.log_total);
    const auto by_nearness = [&](float score) {
      return rank_of_float(-fabsf((score == probability.largest ? 0 : probability.largest - score) - typical));
    };
    keep_mass(mass, by_nearness, probability);
  }

  FL_TEAM void keep_epsilon(double epsilon) const { keep_as_likely_as(epsilon, softmax()); }

  FL_TEAM void keep_eta(double eta) const {
    const Probability probability = softmax();
    keep_as_likely_as(fmin(eta, sqrt(eta) * exp(-entropy(probability))), probability);
  }

  float* scores_;
  int width_;
  int least_kept_;
};

}  // namespace floorline
