// The MNIST net against itself. Its weights are too large for a fixture, so tests/python compares it with PyTorch.

#include <gmock/gmock.h>

#include <cmath>

#include "engine/models/source.h"
#include "tests/engine/tiny_models.h"
#include "tests/support/devices.h"
#include "tests/support/errors.h"

namespace floorline::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::shared_ptr<const Model> seeded_mnist(std::shared_ptr<const Device> device, ModelOptions options = {}) {
  options.warn = [](const std::string& warning) { ADD_FAILURE() << warning; };
  const ModelSource source("preset:mnist");
  std::unique_ptr<WeightSource> weights = source.weights(true);
  Network network = build_network(source.config(), *weights, std::nullopt);
  return std::make_shared<Model>(std::move(network), std::move(weights), std::move(device), std::move(options));
}

Batch wavy_images(const Shape& shape) {
  std::vector<float> pixels(element_count(shape));
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = 2 * std::sin(0.37F * static_cast<float>(i));
  return {{"pixel_values", Tensor(shape, pixels)}};
}

std::vector<std::string> mnist_steps(bool fuse) {
  const auto plan = seeded_mnist(open_cpu(1), {.fuse = fuse})->plan({.capacity = {1, 1, 1}});
  std::vector<std::string> steps(plan->steps.size());
  for (size_t i = 0; i < steps.size(); ++i) steps[i] = plan->graph.nodes[i].range + ": " + plan->steps[i].work;
  return steps;
}

TEST(Folding, PutsBatchNormIntoTheConvolutionOnlyWhenFusing) {
  EXPECT_THAT(mnist_steps(true), ElementsAre("conv2: conv+batch_norm+relu+max_pool", "head: linear+relu",
                                             "head: linear", "head: softmax"));
  EXPECT_THAT(mnist_steps(false), ElementsAre("conv1: conv", "conv1: batch_norm", "conv1: relu", "conv2: conv",
                                              "conv2: batch_norm", "conv2: relu", "head: max_pool", "head: linear",
                                              "head: relu", "head: linear", "head: softmax"));
}

class ImageNets : public DeviceTest {};

TEST_P(ImageNets, FoldedEqualsTheUnfoldedNet) {
  const Batch batch = wavy_images({2, 1, 28, 28});
  const TensorMap plain = run_once(seeded_mnist(open_cpu(1), {.fuse = false}), batch, {.plan = {.layers = true}});
  const TensorMap folded = run_once(seeded_mnist(device), batch, {.plan = {.layers = true}});
  for (const char* name : {"fc2", "logits"})
    EXPECT_LE(relative_error(folded.at(name), plain.at(name), {}), 1e-5) << name;
}

INSTANTIATE_TEST_SUITE_P(, ImageNets, kBothDevices, device_name);

using CudaImageNets = CudaTest;

TEST_F(CudaImageNets, OurOwnKernelsRunTheMnistNetInThreeSteps) {
  if (device->info().compute_capability < 80) GTEST_SKIP() << "this GPU is older than sm_80";
  const Batch batch = wavy_images({2, 1, 28, 28});
  Executor executor(
      seeded_mnist(device, {.precision = Precision::kFp16, .kernels = {.family = KernelChoice::Family::kOwn}}));
  executor.run(batch);
  std::vector<std::string> work;
  for (const Step& step : executor.plan().steps) work.push_back(step.work);
  EXPECT_THAT(work, ElementsAre("conv+batch_norm+relu+max_pool", "linear+relu", "linear+softmax"));
  const TensorMap plain = run_once(seeded_mnist(open_cpu(1), {.fuse = false}), batch);
  EXPECT_LE(relative_error(executor.outputs().at("logits"), plain.at("logits"), {}), 2e-3);
}

TEST(Batches, BadImagesAreRefused) {
  Executor executor(seeded_mnist(open_cpu(1)));
  const std::pair<Batch, const char*> cases[] = {
      {{{"input_ids", integers({1, 1}, {0})}}, "pixel_values is missing"},
      {wavy_images({1, 1, 28, 32}), "expected shape [images, 1, 28, 28]"},
      {wavy_images({28, 28}), "found [28, 28]"},
      {wavy_images({0, 1, 28, 28}), "at least one image"},
      {{{"pixel_values", integers({1, 1, 28, 28}, std::vector<int64_t>(784))}}, "expected real numbers"},
      {{{"pixel_values", Tensor({1, 1, 28, 28}, std::vector<float>(784, NAN))}}, "expected finite numbers"},
  };
  for (const auto& refused : cases)
    EXPECT_THAT(error_of([&] { executor.run(refused.first); }), HasSubstr(refused.second));
}

}  // namespace
}  // namespace floorline::test
