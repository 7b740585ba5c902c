#include "engine/runtime/generator.h"

#include <gmock/gmock.h>

#include <set>

#include "kernels/workbench/check.h"
#include "tests/engine/tiny_models.h"
#include "tests/support/devices.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace floorline::test {
namespace {

using testing::HasSubstr;

constexpr int kContext = 24, kLongestPrompt = 6, kNewTokens = kContext - kLongestPrompt;
constexpr Launch kStepByStep = Launch::kStream;  // No pass is queued ahead, so each one's logits can be fetched.

Batch one_prompt(const Ids& ids) { return {{"input_ids", integers({1, std::ssize(ids)}, {ids.begin(), ids.end()})}}; }

std::vector<Ids> generate_once(std::shared_ptr<const Model> model, const Batch& batch,
                               const GeneratorOptions& options) {
  Generator generator(std::move(model), options);
  generator.load(batch);
  return generator.generate();
}

class Generation : public DeviceTest {
 protected:
  static std::vector<Ids> transformers_greedy() {
    const Tensor tokens = read_fixture("tiny-gpt2", "greedy").at("new_tokens");
    std::vector<Ids> rows(tokens.shape()[0]);
    for (int64_t i = 0; i < tokens.size(); ++i) rows[i / kNewTokens].push_back(static_cast<int32_t>(tokens.integer(i)));
    return rows;
  }

  static TextRules ending_at(int32_t end_id) { return {.decoding = {.end_tokens = {end_id}}}; }

  const TinyModel tiny = tiny_model("tiny-gpt2", Head::kCausalLm);
  const Batch prompts = read_fixture("tiny-gpt2", "prompts");
};

TEST_P(Generation, GreedyEqualsTransformersWithEachSwitch) {
  for (const bool fuse : {true, false})
    for (const Launch launch : {Launch::kGraph, Launch::kStream})
      EXPECT_EQ(
          generate_once(tiny.load(device, {.fuse = fuse}), prompts, {.max_new_tokens = kNewTokens, .launch = launch}),
          transformers_greedy());
}

TEST_P(Generation, AfterAnEncoderEqualsTransformersUpToTheLastPosition) {
  const Tensor tokens = read_fixture("tiny-bart", "greedy").at("new_tokens");
  const auto count = static_cast<int>(tokens.shape()[1]);
  std::vector<Ids> expected(tokens.shape()[0]);
  for (int64_t i = 0; i < tokens.size(); ++i) expected[i / count].push_back(static_cast<int32_t>(tokens.integer(i)));

  for (const bool is_plain : {false, true}) {
    Generator generator(
        tiny_model("tiny-bart", Head::kSeq2SeqLm).load(device, {.fuse = !is_plain}),
        {.max_new_tokens = count, .launch = is_plain ? Launch::kStream : Launch::kGraph, .round_capacity = !is_plain});
    generator.load(read_fixture("tiny-bart", "prompts"));
    EXPECT_EQ(generator.generate(), expected);
    if (is_plain) continue;
    EXPECT_EQ(generator.generate(), expected);
    EXPECT_FALSE(std::ranges::any_of(generator.phases().back().plan().steps, [](const Step& step) {
      return step.name.starts_with("model.encoder") || step.name.ends_with("encoder_attn.k_proj");
    }));
  }
}

TEST_P(Generation, CachedLogitsAfterAnEncoderEqualRecomputedOnes) {
  const auto model = tiny_model("tiny-bart", Head::kSeq2SeqLm).load(device);
  Batch batch = one_prompt({0, 17, 30, 9, 2});
  Generator generator(
      model, {.max_new_tokens = 9, .sampling = {.temperature = 2}, .launch = kStepByStep, .stops_at_end = false});
  generator.load(batch);
  std::vector<int64_t> decoder_ids{2};
  std::vector<float> cached;
  generator.generate([&](int, int32_t id) {
    decoder_ids.push_back(id);
    generator.fetch();
    for (const float logit : generator.output("logits")->to_floats()) cached.push_back(logit);
  });
  decoder_ids.pop_back();
  batch.emplace("decoder_input_ids", integers({1, 9}, decoder_ids));
  const Tensor recomputed = run_once(model, batch).at("logits");
  EXPECT_LE(relative_error(Tensor(recomputed.shape(), cached), recomputed, {}), 1e-5);
}

TEST_P(Generation, ALoadedBatchCanBeContinuedAgain) {
  Generator generator(tiny.load(device), {.max_new_tokens = kNewTokens});
  generator.load(prompts);
  EXPECT_EQ(generator.generate(), transformers_greedy());
  EXPECT_EQ(generator.generate(), transformers_greedy());
}

TEST_P(Generation, EveryVariantOfItsOpsGivesTheSameTokens) {
  for (const Op& op : {Op(CacheWrite{}), Op(CachedAttention{}), Op(Choose{})}) {
    for (const Kernel& kernel : kernels_for(op, GetParam())) {
      const KernelChoice choice{.named = {{std::string(name_of(op)), {std::string(kernel.name)}}}};
      EXPECT_EQ(generate_once(tiny.load(device, {.kernels = choice}), prompts, {.max_new_tokens = kNewTokens}),
                transformers_greedy())
          << kernel.name;
    }
  }
}

TEST_P(Generation, CachedLogitsEqualRecomputedOnesUpToTheLastPosition) {
  for (const auto& [precision, bound] : {std::pair{Precision::kFp32, 1e-5}, std::pair{Precision::kFp16, 2e-2}}) {
    const auto model = tiny.load(device, {.precision = precision});
    Ids text{7, 200, 31};
    Generator generator(model, {.max_new_tokens = kContext - 3, .sampling = {.temperature = 1}, .launch = kStepByStep});
    generator.load(one_prompt(text));
    std::vector<float> cached;
    generator.generate([&](int, int32_t id) {
      text.push_back(id);
      generator.fetch();
      for (const float logit : generator.output("logits")->to_floats()) cached.push_back(logit);
    });
    ASSERT_EQ(text.size(), kContext);

    const std::vector<float> recomputed = run_once(model, one_prompt(text)).at("logits").to_floats();
    const int64_t vocabulary = model->network().vocabulary.value;
    for (int step = 0; step < kContext - 3; ++step)
      EXPECT_LE(
          relative_error(Tensor({vocabulary}, std::span(cached).subspan(step * vocabulary, vocabulary)),
                         Tensor({vocabulary}, std::span(recomputed).subspan((step + 2) * vocabulary, vocabulary)), {}),
          bound)
          << "step " << step;
  }
}

TEST_P(Generation, ASampledPromptContinuesInABatchAsItDoesAlone) {
  const auto model = tiny.load(device);
  const GeneratorOptions options{
      .max_new_tokens = 8, .sampling = {.temperature = 0.9F, .top_k = 50, .top_p = 0.95F}, .seed = 5};
  Generator together(model, options), in_turn(model, options);
  together.load(prompts);
  const std::vector<Ids> expected = together.generate();
  for (size_t i = 0; i < expected.size(); ++i) {
    in_turn.load(one_prompt(together.prompts()[i]));
    EXPECT_EQ(in_turn.generate().front(), expected[i]) << "prompt " << i;
  }

  GeneratorOptions reseeded = options;
  reseeded.seed = 6;
  EXPECT_NE(generate_once(model, prompts, reseeded), expected);
}

TEST_P(Generation, OnePlanServesEveryDecodingStep) {
  Generator generator(tiny.load(device), {.max_new_tokens = kNewTokens});
  generator.load(prompts);
  generator.generate();
  ASSERT_EQ(generator.phases().size(), 2);
  EXPECT_EQ(&generator.plan(), &generator.phases().back().plan());

  // The host has nothing to give it between steps, so the passes may be queued all at once.
  const Phase& decode = generator.phases().back();
  EXPECT_TRUE(decode.plan().placement.inputs.empty());
  EXPECT_EQ(decode.bound->is_captured(), GetParam() == DeviceKind::kCuda);
  generator.fetch();
  const Tensor stepwise = *generator.output("logits");
  generator.rewind();
  for (const Phase& phase : generator.phases()) generator.compute(phase, phase.passes);
  generator.fetch();
  EXPECT_EQ(relative_error(*generator.output("logits"), stepwise, {}), 0);
}

TEST_P(Generation, StaysRightWhenALargerBatchFollowsASmallOne) {
  Generator generator(tiny.load(device), {.max_new_tokens = kNewTokens});
  for (const Batch& batch : {one_prompt({5}), prompts, one_prompt({5}), prompts}) {
    generator.load(batch);
    const std::vector<Ids> found = generator.generate();
    if (found.size() > 1) {
      EXPECT_EQ(found, transformers_greedy());
    }
  }
}

TEST_P(Generation, EachTextStopsAtItsOwnEnd) {
  std::vector<Ids> expected = transformers_greedy();
  const int32_t end_id = expected[1][2];
  for (Ids& ids : expected)
    if (const auto end = std::ranges::find(ids, end_id); end != ids.end()) ids.erase(end + 1, ids.end());
  Generator generator(tiny.load(device), {.max_new_tokens = kNewTokens, .rules = ending_at(end_id)});
  generator.load(prompts);
  std::vector<Ids> announced(expected.size());
  EXPECT_EQ(generator.generate([&](int sequence, int32_t id) { announced[sequence].push_back(id); }), expected);
  EXPECT_EQ(announced, expected);
}

TEST_P(Generation, ATextMayEndAtAnyStepUpToTheLastThatIsAllowed) {
  Generator whole(tiny.load(device), {.max_new_tokens = 4, .sampling = {.temperature = 5}, .launch = kStepByStep});
  whole.load(one_prompt({7, 200, 31}));
  const Ids ids = whole.generate().front();
  ASSERT_EQ(std::set(ids.begin(), ids.end()).size(), 4);
  for (int count = 1; count <= 4; ++count) {
    Generator generator(tiny.load(device), {.max_new_tokens = 4,
                                            .sampling = {.temperature = 5},
                                            .round_capacity = false,
                                            .rules = ending_at(ids[count - 1])});
    generator.load(one_prompt({7, 200, 31}));
    for (int run = 0; run < 2; ++run) EXPECT_EQ(generator.generate().front(), Ids(ids.begin(), ids.begin() + count));
  }
}

TEST_P(Generation, ACallbackThatThrowsGetsNoMoreTokensAndLeavesItWhole) {
  struct Stop {};
  Generator generator(tiny.load(device), {.max_new_tokens = kNewTokens});
  for (const int allowed : {0, 1, 4}) {
    generator.load(one_prompt({5}));
    int calls = 0;
    const auto stop = [&](int, int32_t) {
      if (calls++ == allowed) throw Stop();
    };
    EXPECT_THROW(generator.generate(stop), Stop);
    EXPECT_EQ(calls, allowed + 1);
  }
  generator.load(prompts);
  EXPECT_EQ(generator.generate(), transformers_greedy());
}

GeneratorOptions searching(int new_tokens) {
  return {.max_new_tokens = new_tokens,
          .rules = {.decoding = {.end_tokens = {2}, .rules = {.ngram = 2}, .search = {.beams = 3, .candidates = 6}}}};
}

TEST_P(Generation, ASearchIsTheSameWithEachSwitchAndOnEitherDevice) {
  for (const TinyModel& model : {tiny, tiny_model("tiny-bart", Head::kSeq2SeqLm)}) {
    const Batch batch = read_fixture(model.folder, "prompts");
    const std::vector<Ids> expected = generate_once(model.load(open_cpu(1)), batch, searching(5));
    GeneratorOptions plain = searching(5);
    plain.launch = kStepByStep;
    plain.round_capacity = false;
    EXPECT_EQ(generate_once(model.load(device, {.fuse = false}), batch, plain), expected);

    Generator generator(model.load(device), searching(5));
    generator.load(batch);
    std::vector<Ids> announced(expected.size());
    EXPECT_EQ(generator.generate([&](int sequence, int32_t id) { announced[sequence].push_back(id); }), expected);
    EXPECT_EQ(announced, expected);
    EXPECT_EQ(generator.generate(), expected);
    EXPECT_TRUE(generator.phases().back().plan().placement.inputs.empty());
    EXPECT_EQ(generator.phases().back().bound->is_captured(), GetParam() == DeviceKind::kCuda);
  }
}

// As a real GPU has them do, at the shapes that a plan gives them.
TEST_P(Generation, TheStepsOfASearchPassTheCheckBeforeTheirFirstUse) {
  GeneratorOptions options = searching(3);
  options.rules.decoding.biases = {{{4, 5}, 1.F}};
  options.rules.decoding.banned = {{6}, {7, 8, 9}};
  options.rules.decoding.filters = Filters{.top_k = 9};
  for (const TinyModel& model : {tiny, tiny_model("tiny-bart", Head::kSeq2SeqLm)}) {
    Generator generator(model.load(device), options);
    generator.load(one_prompt({0, 17, 30}));
    std::set<std::string> checked;
    for (const Phase& phase : generator.phases()) {
      const Plan& plan = phase.plan();
      for (size_t i = 0; i < plan.steps.size(); ++i) {
        const Op& op = plan.graph.nodes[i].op;
        if (!checked.insert(describe(op)).second) continue;
        EXPECT_EQ(find_fault(op, plan.steps[i].kernel, *device), std::nullopt) << describe(op);
      }
    }
  }
}

TEST_P(Generation, BeamsShareOneEncoderAndItsCache) {
  Generator generator(tiny_model("tiny-bart", Head::kSeq2SeqLm).load(device), searching(3));
  generator.load(one_prompt({0, 17, 30, 9}));
  const Plan& plan = generator.phases().front().plan();
  int writes = 0;
  for (const Node& node : plan.graph.nodes) {
    const auto* write = std::get_if<CacheWrite>(&node.op);
    if (!write) continue;
    ++writes;
    EXPECT_EQ(write->k.rows, 4);
    EXPECT_EQ(plan.shape_of(write->cache.id).front(), 1);
  }
  EXPECT_EQ(writes, 2);
}

TEST_P(Generation, EndTokensAloneAddNoStep) {
  Generator generator(tiny.load(device), {.max_new_tokens = 3, .rules = ending_at(5)});
  generator.load(prompts);
  for (const Phase& phase : generator.phases()) {
    const Graph& graph = phase.plan().graph;
    const auto& choice = std::get<Choose>(graph.nodes.back().op);
    EXPECT_EQ(choice.logits.id, graph.outputs.front().value.id);
    EXPECT_EQ(choice.last_position, Choose::kEndless);
  }
}

TEST_P(Generation, ATextThatStopsLongBeforeAnotherStaysInItsCache) {
  const TextRules rules{.length_source = LengthSource::kMaxLength, .max_length = kContext};
  Generator generator(tiny.load(device), {.rules = rules});
  generator.load(prompts);
  const std::vector<Ids> found = generator.generate();
  for (size_t i = 0; i < found.size(); ++i) {
    EXPECT_EQ(generator.prompts()[i].size() + found[i].size(), kContext);
    EXPECT_EQ(Ids(found[i].begin(), found[i].begin() + kNewTokens), transformers_greedy()[i]);
  }
  generator.fetch();
  EXPECT_NO_THROW(check_finite(generator));
}

TEST_P(Generation, RefusesWhatDoesNotFitOrCannotGenerate) {
  EXPECT_THAT(error_of([&] { generate_once(tiny.load(device), prompts, {.max_new_tokens = kNewTokens + 1}); }),
              HasSubstr("expected at most 24 (n_positions in"));
  EXPECT_THAT(error_of([&] { generate_once(tiny_model("tiny-gpt2", Head::kNone).load(device), prompts, {}); }),
              HasSubstr("causal-lm"));
}

INSTANTIATE_TEST_SUITE_P(, Generation, kBothDevices, device_name);

using GpuGeneration = Generation;
INSTANTIATE_TEST_SUITE_P(, GpuGeneration, testing::Values(DeviceKind::kCuda), device_name);

// At so small a size, only a candidate past the first shares out a head or a row.
TEST_P(GpuGeneration, KernelsThatShareOutTheirWorkGiveTheSameTokens) {
  const KernelChoice choice{.named = {{"cached_attention", {"flash_decoding", 1}}, {"choose", {"split_row", 1}}}};
  const auto model = tiny.load(device, {.kernels = choice});
  EXPECT_EQ(generate_once(model, prompts, {.max_new_tokens = kNewTokens}), transformers_greedy());
  for (const int top_k : {0, 40}) {
    const GeneratorOptions options{.max_new_tokens = 5, .sampling = {.temperature = 2, .top_k = top_k, .top_p = 0.9F}};
    EXPECT_EQ(generate_once(model, prompts, options), generate_once(tiny.load(open_cpu(1)), prompts, options));
  }
}

}  // namespace
}  // namespace floorline::test
