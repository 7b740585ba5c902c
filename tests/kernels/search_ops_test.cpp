// The ops that a generation config adds to a decoding step: every variant against the float64 reference. That the
// references are transformers' is shown on whole models, in tests/python/test_generation_config.py.

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "kernels/workbench/check.h"
#include "kernels/workbench/seeded_op.h"
#include "kernels/workbench/shape_text.h"
#include "tests/kernels/op_test.h"
#include "tests/kernels/shapes.h"

namespace floorline::test {
namespace {

class SearchOps : public OpTest {
 protected:
  template <typename Typed>
  Typed shaped(std::string_view text, DType dtype = DType::kF32) const {
    const Precision precision = dtype == DType::kF32   ? Precision::kFp32
                                : dtype == DType::kF16 ? Precision::kFp16
                                                       : Precision::kBf16;
    return std::get<Typed>(parse_shape(Typed{}, text, precision, GetParam()));
  }
};
INSTANTIATE_TEST_SUITE_P(, SearchOps, kBothDevices, device_name);

Operand index_table(int rows, int width) { return matrix(DType::kI32, rows, width); }

void spoil_some(const Operand& scores) {
  transform(scores, [](int row, int column, double value) {
    return (row + column) % 7 == 3 ? -INFINITY : (row + column) % 11 == 1 ? NAN : value;
  });
}

TEST_P(SearchOps, CachedAttentionOfBeams) {
  for (const DType dtype : activation_types()) {
    for (const char* shape :
         {"3x70x2x64+beams", "2x1x1x8+beams", "4x9x1x128+beams", "3x5x2x6+beams", "3x70x2x16+cross+beams"})
      check_variants(shaped<CachedAttention>(shape, dtype));

    auto own = shaped<CachedAttention>("6x9x2x8+beams", dtype),
         cross = shaped<CachedAttention>("6x9x2x8+cross+beams", dtype);
    own.beams = cross.beams = 3;
    cross.cache.rows *= 2;
    check_variants(own);
    check_variants(cross);
  }
}

TEST_P(SearchOps, ChooseHoldsAPositionAtItsLast) {
  for (const int width : {7, 5000}) {
    Choose op = choose_from(DType::kF32, 3, width);
    op.last_position = 5;
    check_variants(op, [](const Op& seeded) {
      transform(std::get<Choose>(seeded).positions, [](int row, int, double) { return 3 + row; });
    });
  }
}

TEST_P(SearchOps, Extend) {
  for (const char* shape : {"1x1x1", "3x4x9", "2x5x300"}) {
    const auto whole = shaped<Extend>(shape);
    check_variants(whole);
    check_variants(Extend{whole.x, {}, whole.values, whole.positions, whole.y, whole.beams});
    check_variants(Extend{whole.x, whole.parents, {}, whole.positions, whole.y, whole.beams});
  }
}

TEST_P(SearchOps, LogitRulesInSeededMixtures) {
  std::minstd_rand random;
  const auto sometimes = [&]<typename Value>(Value on, Value off) { return random() % 3 == 0 ? on : off; };
  for (int round = 0; round < 36; ++round) {
    SCOPED_TRACE(round);
    const DType dtype = activation_types()[round % activation_types().size()];
    auto op = shaped<LogitRules>(round == 0 ? "2x4099x700" : "4x21x5", dtype);
    op.prompts = index_table(2, 7);
    op.lengths.rows = 2;
    op.end_tokens = indices(2);
    op.biased = sometimes(index_table(17, 3), Operand{});
    op.biases = op.biased ? matrix(DType::kF32, 17, 1) : Operand{};
    op.banned = sometimes(index_table(4, 3), Operand{});
    op.forced_last = sometimes(indices(2), Operand{});
    op.suppressed = sometimes(indices(2), Operand{});
    op.suppressed_first = sometimes(indices(3), Operand{});
    op.settings = {.prompt_penalty = sometimes(0.7F, 1.F),
                   .repetition_penalty = sometimes(1.F, 1.3F),
                   .ngram = static_cast<int>(random() % 4),
                   .prompt_ngram = sometimes(1 + round % 3, 0),
                   .forced_first = sometimes(4, -1),
                   .makes_finite = sometimes(true, false),
                   .decay_start = 1,
                   .decay_factor = sometimes(round == 0 ? 1.01 : 1.5, 1.0),
                   .decay_lifts_bans = round % 4 < 2};
    check_variants(op, [&](const Op& seeded) {
      const auto& rules = std::get<LogitRules>(seeded);
      if (round % 2 == 1) spoil_some(rules.logits);
      if (round == 0) return;
      transform(rules.positions, [&](int row, int, double) { return (row + round) % 5; });
      transform(rules.lengths, [&](int, int column, double value) { return column < 3 ? value : 5; });
    });
  }
}

TEST_P(SearchOps, LogitFilter) {
  const Filters cases[] = {{.temperature = 0.3F},
                           {.top_h = 0.6F},
                           {.top_h = 1},
                           {.top_k = 2, .least_kept = 3},
                           {.top_k = 1000},
                           {.top_p = 0.7F},
                           {.top_p = 0, .least_kept = 2},
                           {.min_p = 0.4F},
                           {.typical_p = 0.5F},
                           {.epsilon = 0.01F},
                           {.epsilon = 0.9F},
                           {.eta = 0.01F},
                           {0.8F, 0.95F, 60, 0.95F, 0.1F, 0.9F, 0.01F, 0.02F, 2}};
  for (int number = 0; const Filters& filters : cases) {
    SCOPED_TRACE(number);
    const bool is_wide = ++number == std::ssize(cases);
    auto op = shaped<LogitFilter>(is_wide ? "2x1100" : "1x131", activation_types()[number % activation_types().size()]);
    op.filters = filters;
    check_variants(op, [](const Op& seeded) { spoil_some(std::get<LogitFilter>(seeded).logits); });
  }
}

TEST_P(SearchOps, BeamStepAtTheSizesOfModels) {
  for (const char* shape : {"1x4x50264", "2x3x4097+sample", "1x33x2", "3x2x5"}) check_variants(shaped<BeamStep>(shape));
}

// With so few tokens, candidates often end their texts, and often tie.
TEST_P(SearchOps, BeamStepInSeededSearches) {
  for (int round = 0; round < 18; ++round) {
    SCOPED_TRACE(round);
    auto op = shaped<BeamStep>("4x3x6");
    op.end_tokens = round % 3 == 0 ? Operand{} : indices(round % 3);
    op.settings = {.beams = 3,
                   .candidates = 9,
                   .length_penalty = round / 3 % 3 - 0.5,
                   .early_stopping = static_cast<EarlyStopping>(round / 2 % 3),
                   .draws = round % 5 == 4};
    if (round % 4 == 0) op.scores.rows = op.prompts();
    check_variants(op, [&](const Op& seeded) {
      const auto& step = std::get<BeamStep>(seeded);
      transform(step.scores, [&](int row, int column, double) { return -0.5 * ((row * 5 + column * 3 + round) % 7); });
      if (round % 2 == 1) spoil_some(step.scores);
      transform(step.search, [&](int prompt, int column, double value) -> double {
        const int place = column - BeamStep::kSums - step.settings.beams;
        if (column == BeamStep::kSteps) return prompt == round % 4 ? 18 : value;
        if (column == BeamStep::kHasEnded) return prompt == round % 7;
        return place >= 0 && place < prompt ? -(1 + round % 4) * (0.7 + place) : value;
      });
    });
  }
}

TEST_P(SearchOps, PassTheCheckBeforeTheirFirstUse) {
  for (const Op& op :
       {Op(shaped<BeamStep>("2x4x300")), Op(shaped<LogitRules>("2x300x40")), Op(shaped<LogitFilter>("1x300")),
        Op(shaped<Extend>("2x4x30")), Op(shaped<CachedAttention>("4x30x2x8+beams"))})
    EXPECT_EQ(find_fault(op, kernels_for(op, GetParam()).front(), *device), std::nullopt) << describe(op);
}

TEST_P(SearchOps, AKernelThatRulesOutTooLittleIsFound) {
  const Op op = shaped<LogitFilter>("1x300");
  Kernel lenient = kernels_for(op, GetParam()).front();
  lenient.launch = [usual = lenient.launch](Op changed, const LaunchContext& context) {
    std::get<LogitFilter>(changed).filters = {};
    usual(changed, context);
  };
  EXPECT_TRUE(ReferenceCheck(op).run(lenient, *device).fault);
  EXPECT_TRUE(find_fault(op, lenient, *device));
}

}  // namespace
}  // namespace floorline::test
