#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "engine/graph/builder.h"
#include "engine/passes/dropout.h"
#include "engine/passes/place.h"
#include "tests/engine/tiny_models.h"
#include "weights/random_weights.h"

namespace floorline::test {
namespace {

using testing::ElementsAre;

TEST(Fusion, LeavesSevenStepsInALayerEachOnItsMainOp) {
  const auto plan = tiny_model("tiny-bert", Head::kNone).load(open_cpu(1))->plan({.capacity = {1, 4, 4}});
  std::vector<std::string> steps;
  steps.reserve(8);
  for (int i = 0; i < 8; ++i) steps.push_back(plan->graph.nodes[i].scope + " " + plan->steps[i].work);
  EXPECT_THAT(steps,
              ElementsAre("embeddings embedding+add+layer_norm", "encoder.layer.0.attention.self linear",
                          "encoder.layer.0.attention.self attention", "encoder.layer.0.attention.output.dense linear",
                          "encoder.layer.0.attention.output.LayerNorm add+layer_norm",
                          "encoder.layer.0.intermediate.dense linear+gelu", "encoder.layer.0.output.dense linear",
                          "encoder.layer.0.output.LayerNorm add+layer_norm"));
}

// Any op may read any earlier result, which makes patterns that no real model has.
Network random_network(const WeightSource& weights) {
  constexpr int kWidth = 12;
  Network network{.vocabulary = {9}, .positions = {9}};
  const Scope root(network.graph, weights);
  const Sequences sequences(root);
  const auto look_up = [&](const Scope& scope) {
    return embedding(scope, scope.indices({Feed::kIds}), scope.weight(scope.parameter("weight", {9, kWidth}, 0.5)));
  };

  std::vector<Value> values{look_up(root / "first")};
  const auto pick = [&] { return *rc::gen::arbitrary<bool>() ? values.back() : *rc::gen::elementOf(values); };
  for (int i = 0, count = *rc::gen::inRange(1, 16); i < count; ++i) {
    const Scope scope = root / "op" / i;
    const Value x = pick(), other = pick();
    switch (*rc::gen::resize(100, rc::gen::inRange(0, 6))) {
      case 0: values.push_back(add(scope, x, look_up(scope / "table"))); break;
      case 1: values.push_back(add(scope, x, other)); break;
      case 2: values.push_back(linear(scope, x, kWidth)); break;
      case 3: values.push_back(layer_norm(scope, x, 0.1F)); break;
      case 4: values.push_back(activation(scope, x, Function::kSilu)); break;
      default:
        values.push_back(attention(scope, linear(scope / "q", x, kWidth), linear(scope / "k", other, kWidth),
                                   linear(scope / "v", x, kWidth), sequences, {.heads = 2}));
    }
  }
  root.output("last", values.back());
  root.output("any", pick());
  root.output("loss", loss(root, add(root, values.back(), pick()), Criterion::kCrossEntropy));
  network.target = {.rows = Rows::kTokens, .classes = kWidth};
  return network;
}

RC_GTEST_PROP(Passes, NeitherFusionNorSharedBuffersChangeAnyGraphsResults, ()) {
  const Network network = random_network(*random_weights(1));
  const Batch batch{{"input_ids", integers({2, 3}, {1, 5, 2, 8, 0, 3})}};
  const auto model = [&](bool fuse) {
    return std::make_shared<Model>(network, random_weights(1), open_cpu(1), ModelOptions{.fuse = fuse});
  };
  const TensorMap plain = run_once(model(false), batch, {.plan = {.layers = true}});
  for (const auto& [name, tensor] : run_once(model(true), batch))
    RC_ASSERT(relative_error(tensor, plain.at(name), batch) <= 1e-5);
}

RC_GTEST_PROP(Passes, FusionChangesNoGraphsGradients, ()) {
  const Network network = random_network(*random_weights(1));
  const Batch batch{{"input_ids", integers({2, 3}, {1, 5, 2, 8, 0, 5})},
                    {"labels", integers({2, 3}, {3, -100, 11, 0, 4, 4})}};
  const auto all_gradients = [&](bool fuse) {
    Executor executor(std::make_shared<Model>(network, random_weights(1), open_cpu(1), ModelOptions{.fuse = fuse}),
                      {.plan = {.backward = true}});
    executor.run(batch);
    std::vector<float> values;
    for (const auto& [name, gradient] : executor.gradients())
      std::ranges::copy(gradient.to_floats(), std::back_inserter(values));
    return Tensor({std::ssize(values)}, values);
  };
  RC_ASSERT(relative_error(all_gradients(true), all_gradients(false), {}) <= 1e-5);
}

TEST(Placement, NeedsNoMoreForManyLayersThanForTwo) {
  const auto arena_bytes = [](int layers) {
    const Config config =
        Config::parse(R"({"model_type": "distilbert", "n_layers": )" + std::to_string(layers) + "}", "test");
    Graph graph = build_network(config, *random_weights(0), Head::kNone).graph;
    remove_dropout(graph);
    assign_sizes(graph, {.sequences = 8, .tokens = 1024, .longest = 128}, Precision::kFp32, DeviceKind::kCpu);
    return place_buffers(graph).arena_bytes;
  };
  EXPECT_EQ(arena_bytes(24), arena_bytes(2));
  // At the peak, the feed-forward block's input and two of its wide tensors are alive.
  EXPECT_LT(arena_bytes(2), 1.01 * 1024 * (768 + 2 * 3072) * sizeof(float));
}

// cuBLASLt writes them, for the sake of an aligned GEMM.
TEST(Placement, GivesAMatrixsGradientItsSpareRows) {
  const auto model = tiny_model("tiny-gpt2", Head::kCausalLm).load(open_cpu(1));
  const auto plan = model->plan({.capacity = {1, 4, 4}, .has_loss = true, .options = {.backward = true}});
  const std::vector<WeightGradient>& gradients = plan->graph.gradients;
  const auto table = std::ranges::find(gradients, 262, [](const WeightGradient& each) { return each.value.rows; });
  ASSERT_NE(table, gradients.end());
  EXPECT_EQ(allocated_bytes(plan->graph, table->value), sizeof(float) * 272 * 32);
}

}  // namespace
}  // namespace floorline::test
