// The ops of a decoding step: every variant against the float64 reference, and the reference for sampling against
// cases worked by hand.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "kernels/workbench/check.h"
#include "kernels/workbench/seeded_op.h"
#include "tests/kernels/op_test.h"
#include "tests/kernels/shapes.h"

namespace floorline::test {
namespace {

using GenerationOps = OpTest;
INSTANTIATE_TEST_SUITE_P(, GenerationOps, kBothDevices, device_name);

constexpr int kVocabulary = 50257;

// Kernels as they are launched where there are as many multiprocessors as an H100 has.
class CudaWideGpu : public CudaTest {
 protected:
  DeviceInfo wide() const {
    DeviceInfo info = device->info();
    info.multiprocessors = 132;
    return info;
  }

  // Every candidate of the table's first row.
  std::vector<Kernel> candidates_for(const Op& shapes) const {
    std::vector<Kernel> kernels = kernels_for(shapes, DeviceKind::kCuda).front().candidates(shapes, wide());
    for (Kernel& kernel : kernels) {
      kernel.workspace_bytes = [info = wide(), usual = kernel.workspace_bytes](const Op& op, const DeviceInfo&) {
        return usual(op, info);
      };
      kernel.launch = [info = wide(), usual = kernel.launch](const Op& op, const LaunchContext& context) {
        usual(op, {.device = info, .stream = context.stream, .workspace = context.workspace});
      };
    }
    return kernels;
  }

  void check_candidates(const Op& shapes, const ReferenceCheck::Adjust& adjust) const {
    ReferenceCheck reference_check(shapes, adjust);
    for (const Kernel& kernel : candidates_for(shapes))
      EXPECT_EQ(reference_check.run(kernel, *device).fault, std::nullopt) << kernel.label() << ": " << describe(shapes);
  }

  // By the untuned default. They are captured, and never run.
  int launches_for(const Op& shapes) const {
    const std::unique_ptr<Stream> stream = device->make_stream();
    int launches = 0;
    stream->capture([&] {
      candidates_for(shapes).front().launch(shapes, {.device = device->info(), .stream = stream->handle()});
      launches = stream->captured_activities();
    });
    return launches;
  }
};

struct PromptCase {
  const char* name;
  std::vector<int> lengths;
  int context;
  int heads;
  int head_size;
  bool fused = true;
};

TEST_P(GenerationOps, CacheWrite) {
  const PromptCase cases[] = {
      {"head of one", {1}, 1, 2, 1},
      {"head of two", {3, 5}, 7, 1, 2},
      {"ragged", {9, 1, 4}, 12, 3, 64},
      {"longer than the context", {4, 11}, 6, 2, 8},
      {"separate k and v", {5, 2}, 5, 3, 24, false},
      {"several turns a thread", {2}, 3, 25, 64},
  };
  for (const PromptCase& c : cases) {
    SCOPED_TRACE(c.name);
    const CacheShape shape{static_cast<int>(c.lengths.size()), c.context, c.heads, c.head_size, c.fused};
    const int tokens = std::accumulate(c.lengths.begin(), c.lengths.end(), 0);
    for (const DType dtype : activation_types()) {
      check_variants(shape.write(dtype, tokens, std::ranges::max(c.lengths) + 1), [&](const Op& op) {
        std::partial_sum(c.lengths.begin(), c.lengths.end(), std::get<CacheWrite>(op).starts.row<int32_t>(1));
      });
    }
  }
}

struct StepCase {
  const char* name;
  std::vector<int> positions;
  int context;
  int heads;
  int head_size;
  bool fused = true;
  double query_scale = 1;

  // The cache is NaN from each position on, as it may be before a step.
  void fill(const CachedAttention& op) const {
    std::ranges::copy(positions, op.positions.row<int32_t>(0));
    transform(op.q, [&](int, int, double value) { return value * query_scale; });
    transform(op.cache, [&](int row, int, double value) {
      return row % context < positions[row / op.shape.rows(1)] + !op.k ? value : NAN;
    });
  }
};

TEST_P(GenerationOps, CachedAttention) {
  const StepCase cases[] = {
      {"head of one", {0, 4}, 5, 2, 1},
      {"head of two", {6}, 7, 1, 2},
      {"ragged", {0, 1, 17, 32}, 33, 2, 64},
      {"GPT-2's last position", {1023}, 1024, 1, 64},
      {"around a turn's edge", {255, 256}, 258, 1, 8},
      {"separate q, k and v", {3, 8}, 11, 3, 24, false},
      {"head between two sizes", {70}, 75, 1, 80},
      {"largest split head", {130}, 131, 1, 128},
      {"huge head", {5}, 9, 1, 150},
      {"scores beyond exp's range", {140}, 141, 1, 8, true, 50},
  };
  for (const StepCase& c : cases) {
    SCOPED_TRACE(c.name);
    const CacheShape shape{static_cast<int>(c.positions.size()), c.context, c.heads, c.head_size, c.fused};
    for (const DType dtype : activation_types()) {
      CachedAttention step = shape.attention(dtype);
      const auto fill = [&](const Op& op) { c.fill(std::get<CachedAttention>(op)); };
      check_variants(step, fill);
      step.k = step.v = {};
      if (c.context < 100) check_variants(step, fill);
    }
  }
}

// In the short sequences most blocks have no key.
TEST_F(CudaWideGpu, AttendsOverALongRaggedCache) {
  const StepCase c{"", {0, 599, 33}, 600, 1, 64, true, 20};
  CachedAttention step = CacheShape{3, c.context, c.heads, c.head_size}.attention(DType::kF16);
  const auto fill = [&](const Op& op) { c.fill(std::get<CachedAttention>(op)); };
  check_candidates(step, fill);
  step.k = step.v = {};
  check_candidates(step, fill);
}

TEST_F(CudaWideGpu, SplitsAttentionOnlyForALongCacheAndFewHeads) {
  const auto launches = [&](int sequences, int context) {
    return launches_for(CacheShape{sequences, context, 12, 64}.attention(DType::kF16));
  };
  EXPECT_EQ(launches(1, 128), 1);
  EXPECT_EQ(launches(1, 1024), 2);
  EXPECT_EQ(launches(16, 1024), 1);
}

TEST(SeededCache, IsAsFullAsInTheLaterStepsOfARun) {
  const SeededOp seeded(CacheShape{40, 64, 1, 8}.attention(DType::kF32), Layout::kRows);
  const std::vector<double> positions = values_of(std::get<CachedAttention>(seeded.op()).positions);
  EXPECT_EQ(positions.front(), 63);
  EXPECT_THAT(positions, testing::Each(testing::AllOf(testing::Ge(32), testing::Le(63))));
}

struct ChoiceCase {
  const char* name;
  int rows;
  int width;
  double (*logit)(int id, double seeded) = [](int, double seeded) { return seeded; };  // Seeded is between -2 and 2.

  void fill(const Choose& op) const {
    transform(op.logits, [&](int, int id, double seeded) { return logit(id, seeded); });
  }
};

constexpr ChoiceCase kChoiceCases[] = {
    {"one token", 1, 1},
    {"odd width", 3, 77},
    {"ties", 3, 100, [](int, double seeded) { return std::round(seeded); }},
    {"zeros of both signs", 2, 20, [](int id, double) { return id % 2 ? 0.0 : -0.0; }},
    {"huge logits", 1, 40, [](int, double seeded) { return 2e4 * seeded; }},
    {"some ruled out", 2, 40, [](int id, double seeded) { return id % 4 == 3 ? seeded
                                                                 : id % 2    ? -INFINITY
                                                                             : NAN; }},
    {"some infinite", 1, 40, [](int id, double seeded) { return id % 9 == 5 ? INFINITY : seeded; }},
    {"all NaN", 1, 21, [](int, double) -> double { return NAN; }},
};

// As a language model's are: a few likely tokens and a long tail, all far below zero.
constexpr ChoiceCase kZipf{"a vocabulary", 1, kVocabulary,
                           [](int, double seeded) { return -30 - 1.2 * std::log(1e-5 + (seeded + 2) / 4); }};

TEST_P(GenerationOps, ChooseGreedily) {
  std::vector<ChoiceCase> cases{std::begin(kChoiceCases), std::end(kChoiceCases)};
  cases.push_back(kZipf);
  cases.push_back({"the last id", 2, kVocabulary, [](int id, double x) { return id == kVocabulary - 1 ? 3 : x; }});
  cases.push_back({"ties far apart", 1, kVocabulary, [](int id, double x) { return id % 4001 == 4000 ? 3 : x; }});
  for (const ChoiceCase& c : cases) {
    SCOPED_TRACE(c.name);
    for (const DType dtype : activation_types())
      check_variants(choose_from(dtype, c.rows, c.width), [&](const Op& op) { c.fill(std::get<Choose>(op)); });
  }
}

// A draw is a function of the seed and the position, so every variant must give the reference's very token.
TEST_P(GenerationOps, ChooseBySampling) {
  constexpr Sampling kSamplings[] = {{.temperature = 1},
                                     {.temperature = 2, .top_k = 5},
                                     {.temperature = 1, .top_p = 0.63F},
                                     {.temperature = 0.7F, .top_k = 30, .top_p = 0.87F}};
  const auto check = [&](const ChoiceCase& c, DType dtype, const Sampling& sampling) {
    SCOPED_TRACE(testing::Message() << c.name << ", top_k " << sampling.top_k << ", top_p " << sampling.top_p);
    check_variants(choose_from(dtype, c.rows, c.width, sampling), [&](const Op& op) { c.fill(std::get<Choose>(op)); });
  };
  for (const DType dtype : activation_types()) {
    for (const Sampling& sampling : kSamplings) {
      for (const ChoiceCase& c : kChoiceCases) check(c, dtype, sampling);
      check(kZipf, dtype, sampling);
    }
    check(kChoiceCases[1], dtype, {.temperature = 1, .top_k = 1});
    check(kChoiceCases[1], dtype, {.temperature = 1, .top_p = 0});
    check(kChoiceCases[1], dtype, {.temperature = 1e-30F});
  }
}

// Past what a shortlist holds: a larger top-k, and more ties than it has room for.
TEST_P(GenerationOps, ChooseAmongMany) {
  constexpr ChoiceCase kCases[] = {
      {"distinct", 1, 2500},
      {"hundreds of ties", 2, 2500, [](int, double seeded) { return std::round(seeded); }},
      {"fewer than top-k are left", 1, 2500, [](int id, double seeded) { return id % 600 == 7 ? seeded : -INFINITY; }},
      {"the largest lie together", 1, 2500, [](int id, double) { return -id / 64.0; }},
      {"subnormal in fp16", 1, 2500, [](int, double seeded) { return 1e-6 * seeded; }},
  };
  for (const ChoiceCase& c : kCases) {
    for (const int top_k : {100, 900}) {
      SCOPED_TRACE(testing::Message() << c.name << ", top_k " << top_k);
      for (const DType dtype : activation_types())
        check_variants(choose_from(dtype, c.rows, c.width, {.temperature = 0.8F, .top_k = top_k, .top_p = 0.77F}),
                       [&](const Op& op) { c.fill(std::get<Choose>(op)); });
    }
  }
}

TEST_F(CudaWideGpu, ChoosesFromASliceForEachMultiprocessor) {
  check_candidates(choose_from(DType::kF16, 1, kVocabulary, {.temperature = 1, .top_p = 0.9F}),
                   [](const Op& op) { kZipf.fill(std::get<Choose>(op)); });
}

// Seeded logits are so level that a sum which was rounded otherwise would give another token. The check before a
// variant's first use allows for none.
TEST_F(CudaWideGpu, GivesTheSameTokensAsOneBlockWithAnySettings) {
  std::minstd_rand random;
  for (int round = 0; round < 12; ++round) {
    constexpr int kTopKs[] = {0, 1, 64, 3000};
    const Sampling sampling{.temperature = 0.25F * (1 + random() % 12),
                            .top_k = kTopKs[round % 4],
                            .top_p = std::min(1.0F, 0.01F * (random() % 140))};
    const Choose op = choose_from(kRealTypes[round % 3], 2, 4097 + random() % 3000, sampling);
    for (const Kernel& kernel : candidates_for(op))
      EXPECT_EQ(find_fault(op, kernel, *device), std::nullopt) << kernel.label() << " in round " << round;
  }
}

TEST_F(CudaWideGpu, ChoosesInFewLaunches) {
  const auto launches = [&](const Sampling& sampling, int width = kVocabulary) {
    return launches_for(choose_from(DType::kF16, 1, width, sampling));
  };
  EXPECT_EQ(launches({}), 2);
  EXPECT_EQ(launches({.temperature = 1, .top_k = 50, .top_p = 0.9F}), 2);
  EXPECT_EQ(launches({.temperature = 1}), 3);
  EXPECT_EQ(launches({.temperature = 1, .top_p = 0.9F}), 5);
  EXPECT_EQ(launches({.temperature = 1, .top_p = 0.9F}, 1000), 1);
}

// Weights of 1, 4, 2, 2 and 1 at a temperature of 1.
std::vector<double> five_logits() { return {0, std::log(4), std::log(2), std::log(2), 0}; }

auto in_proportion_to(std::vector<double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return testing::Pointwise(testing::DoubleNear(1e-12), weights);
}

TEST(Sampling, KeepsTheTokensThatItsSettingsSay) {
  const auto probabilities = [](const Sampling& sampling) { return reference_probabilities(five_logits(), sampling); };
  EXPECT_THAT(probabilities({}), in_proportion_to({0, 1, 0, 0, 0}));
  EXPECT_THAT(probabilities({.temperature = 1}), in_proportion_to({1, 4, 2, 2, 1}));
  EXPECT_THAT(probabilities({.temperature = 0.5F}), in_proportion_to({1, 16, 4, 4, 1}));
  EXPECT_THAT(probabilities({.temperature = 1, .top_k = 2}), in_proportion_to({0, 4, 2, 2, 0}));
  EXPECT_THAT(probabilities({.temperature = 1, .top_p = 0.55F}), in_proportion_to({0, 4, 2, 0, 0}));
  EXPECT_THAT(probabilities({.temperature = 1, .top_p = 0.7F}), in_proportion_to({0, 4, 2, 2, 0}));
  EXPECT_THAT(probabilities({.temperature = 1, .top_k = 3, .top_p = 0.7F}), in_proportion_to({0, 4, 2, 0, 0}));
  EXPECT_THAT(probabilities({.temperature = 1, .top_p = 0}), in_proportion_to({0, 1, 0, 0, 0}));
}

TEST(Sampling, DrawsFollowTheProbabilitiesAcrossSeedsAndAcrossPositions) {
  constexpr int kDraws = 9000;
  constexpr double kChances[] = {1.0 / 9, 4.0 / 9, 2.0 / 9, 2.0 / 9, 0};
  const SeededOp seeded(choose_from(DType::kF32, kDraws, 5, {.temperature = 1, .top_p = 0.85F}), Layout::kRows);
  const auto& op = std::get<Choose>(seeded.op());
  transform(op.logits, [logits = five_logits()](int, int id, double) { return logits[id]; });

  for (const bool across_seeds : {true, false}) {
    transform(op.seeds, [&](int row, int, double) { return across_seeds ? row : 0; });
    transform(op.positions, [&](int row, int, double) { return across_seeds ? 0 : row; });
    const std::vector<double> tokens = reference(op);
    for (int id = 0; id < 5; ++id) {
      const double deviation = std::sqrt(kDraws * kChances[id] * (1 - kChances[id]));
      EXPECT_NEAR(std::ranges::count(tokens, id), kDraws * kChances[id], 4 * deviation) << "token " << id;
    }
  }
}

}  // namespace
}  // namespace floorline::test
