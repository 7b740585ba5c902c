// Generating with Llama and its relatives. parity_test.cpp has their layers.

#include "engine/graph/scope_name.h"
#include "engine/runtime/generator.h"
#include "tests/engine/tiny_models.h"
#include "tests/support/devices.h"
#include "tests/support/errors.h"

namespace floorline::test {
namespace {

constexpr std::array kDecoders{"tiny-llama", "tiny-mistral", "tiny-qwen2", "tiny-qwen3"};
constexpr int kDecoderPositions = 24;

using Decoders = DeviceTest;
INSTANTIATE_TEST_SUITE_P(, Decoders, kBothDevices, device_name);

Batch batch_of(const Ids& ids) { return {{"input_ids", integers({1, std::ssize(ids)}, {ids.begin(), ids.end()})}}; }

TEST_P(Decoders, GreedyTokensEqualTransformers) {
  for (const char* folder : kDecoders) {
    const Tensor tokens = read_fixture(folder, "greedy").at("new_tokens");
    const auto count = static_cast<int>(tokens.shape()[1]);
    std::vector<Ids> expected(tokens.shape()[0]);
    for (int64_t i = 0; i < tokens.size(); ++i) expected[i / count].push_back(static_cast<int32_t>(tokens.integer(i)));
    for (const bool fuse : {true, false}) {
      Generator generator(tiny_model(folder, Head::kCausalLm).load(device, {.fuse = fuse}), {.max_new_tokens = count});
      generator.load(read_fixture(folder, "prompts"));
      EXPECT_EQ(generator.generate(), expected) << folder << (fuse ? " fused" : " unfused");
    }
  }
}

// The windows are 3 and 4 tokens long.
TEST_P(Decoders, CachedLogitsEqualRecomputedOnesFarPastAWindow) {
  for (const char* folder : kDecoders) {
    for (const auto& [precision, bound] : {std::pair{Precision::kFp32, 1e-5}, std::pair{Precision::kFp16, 2e-2}}) {
      const auto model = tiny_model(folder, Head::kCausalLm).load(device, {.precision = precision});
      Ids text{7, 50};
      Generator generator(
          model, {.max_new_tokens = kDecoderPositions - 2, .sampling = {.temperature = 1}, .launch = Launch::kStream});
      generator.load(batch_of(text));
      std::vector<Tensor> cached;
      generator.generate([&](int, int32_t id) {
        text.push_back(id);
        generator.fetch();
        cached.push_back(*generator.output("logits"));
      });
      ASSERT_EQ(text.size(), kDecoderPositions);

      const std::vector<float> recomputed = run_once(model, batch_of(text)).at("logits").to_floats();
      for (int64_t step = 0, size = cached.front().size(); step < std::ssize(cached); ++step) {
        const Tensor expected(cached[step].shape(), std::span(recomputed).subspan((step + 1) * size, size));
        EXPECT_LE(relative_error(cached[step], expected, {}), bound) << folder << ", step " << step;
      }
    }
  }
}

// A long context may give attention a second kernel, which is the sixth.
TEST_P(Decoders, ADecodingLayerIsFiveSteps) {
  for (const char* folder : {"tiny-mistral", "tiny-qwen2", "tiny-qwen3"}) {
    Generator generator(tiny_model(folder, Head::kCausalLm).load(device, {.precision = Precision::kFp16}),
                        {.max_new_tokens = 2});
    generator.load(batch_of({5, 6, 7}));
    const Plan& plan = generator.phases().back().plan();
    std::vector<std::string_view> ops;
    for (size_t i = 0; i < plan.steps.size(); ++i) {
      if (!is_within(plan.graph.nodes[i].scope, "model.layers.1")) continue;
      ops.push_back(name_of(plan.graph.nodes[i].op));
      EXPECT_NE(plan.steps[i].kernel.name, "in_turn");
    }
    EXPECT_THAT(ops, testing::ElementsAre("rms_linear", "cached_attention", "linear", "rms_gated_linear", "linear"));
  }
}

TEST_P(Decoders, KeepOneCopyOfTheWeightsAndCacheOnlyTheKeyHeadsOfTheRequest) {
  const auto model = tiny_model("tiny-qwen3", Head::kCausalLm).load(device);
  Generator generator(model, {.max_new_tokens = 5, .round_capacity = false});
  generator.load(batch_of({5, 6, 7}));
  const Plan &prefill = generator.phases().front().plan(), &decode = generator.phases().back().plan();
  EXPECT_EQ(model->weight_bytes(), weight_bytes_of(decode));
  EXPECT_EQ(prefill.graph.outputs.front().value.rows, 1);
  std::vector<Shape> caches;
  for (const Node& node : decode.graph.nodes)
    if (const auto* op = std::get_if<CachedAttention>(&node.op)) caches.push_back(decode.shape_of(op->cache.id));
  EXPECT_EQ(caches, std::vector(2, Shape{1, 2, 2, 7, 8}));
}

TEST_P(Decoders, AClassifierReadsTheLastRealTokenWhateverThePaddingIs) {
  const auto model = tiny_model("tiny-llama", Head::kSequenceClassification).load(device);
  const Tensor alone = run_once(model, batch_of({9, 8, 7})).at("logits");
  const Batch padded{{"input_ids", integers({1, 5}, {9, 8, 7, 0, 0})},
                     {"attention_mask", integers({1, 5}, {1, 1, 1, 0, 0})}};
  for (const Padding padding : {Padding::kSkip, Padding::kCompute})
    EXPECT_LE(relative_error(run_once(model, padded, {.padding = padding}).at("logits"), alone, {}), 1e-5);
}

TEST(Decoder, RefusesABackwardPass) {
  const TinyModel tiny = tiny_model("tiny-qwen2", Head::kCausalLm);
  EXPECT_ERROR(run_once(tiny.load(open_cpu(1)), tiny.inputs(), {.plan = {.backward = true}}),
               "qwen2 has no backward pass");
}

}  // namespace
}  // namespace floorline::test
