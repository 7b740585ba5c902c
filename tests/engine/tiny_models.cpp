#include "tests/engine/tiny_models.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "engine/models/source.h"
#include "tests/support/files.h"
#include "weights/safetensors.h"

namespace floorline::test {

constexpr std::array kLabelNames{"labels", "start_positions", "end_positions"};

TensorMap read_fixture(const std::string& folder, const std::string& name) {
  return read_safetensors(fixture(folder) / (name + ".safetensors"));
}

std::shared_ptr<const Model> TinyModel::load(std::shared_ptr<const Device> device, ModelOptions options) const {
  options.warn = [](const std::string& warning) { ADD_FAILURE() << warning; };
  const ModelSource source(fixture(folder));
  std::unique_ptr<WeightSource> weights = source.weights(false);
  Network network = build_network(source.config(), *weights, head);
  return std::make_shared<Model>(std::move(network), std::move(weights), std::move(device), std::move(options));
}

Batch TinyModel::inputs() const {
  Batch batch = read_fixture(folder, "inputs");
  TensorMap stored = read_fixture(folder, head_name);
  for (const char* name : kLabelNames) batch.insert(stored.extract(name));
  return batch;
}

TensorMap TinyModel::expected() const {
  TensorMap tensors = read_fixture(folder, head_name);
  for (const char* name : kLabelNames) tensors.erase(name);
  return tensors;
}

TinyModel tiny_model(const std::string& folder, Head head) {
  return {folder,
          std::string(std::ranges::find(kHeadNames, head, [](const auto& entry) { return entry.second; })->first),
          head};
}

std::vector<TinyModel> tiny_models() {
  std::vector<TinyModel> models;
  for (const char* folder : {"tiny-bert", "tiny-distilbert"})
    for (const Head head : {Head::kNone, Head::kSequenceClassification, Head::kTokenClassification,
                            Head::kQuestionAnswering, Head::kMaskedLm})
      models.push_back(tiny_model(folder, head));
  for (const Head head : {Head::kNone, Head::kSequenceClassification, Head::kMaskedLm})
    models.push_back(tiny_model("tiny-roberta", head));
  for (const Head head : {Head::kNone, Head::kCausalLm}) models.push_back(tiny_model("tiny-gpt2", head));
  for (const Head head : {Head::kNone, Head::kSequenceClassification, Head::kSeq2SeqLm})
    models.push_back(tiny_model("tiny-bart", head));
  for (const char* folder : {"tiny-llama", "tiny-mistral", "tiny-qwen2", "tiny-qwen3"})
    models.push_back(tiny_model(folder, Head::kCausalLm));
  for (const Head head : {Head::kSequenceClassification, Head::kTokenClassification})
    models.push_back(tiny_model("tiny-llama", head));
  models.push_back(tiny_model("tiny-qwen3", Head::kNone));
  return models;
}

TensorMap run_once(std::shared_ptr<const Model> model, const Batch& batch, const ExecutorOptions& options) {
  Executor executor(std::move(model), options);
  executor.run(batch);
  return executor.outputs();
}

double relative_error(const Tensor& found, const Tensor& expected, const Batch& batch) {
  if (found.shape() != expected.shape()) return NAN;
  const Tensor* mask = find_tensor(batch, "attention_mask");
  const bool by_token = mask && found.shape().size() >= 2 && found.shape()[1] == mask->shape()[1];
  const int64_t size = found.size(), width = by_token ? size / mask->size() : 1;
  double difference = 0, magnitude = 0;
  for (int64_t i = 0; i < size; ++i) {
    if (by_token && mask->real(i / width) == 0) continue;
    difference += std::pow(found.real(i) - expected.real(i), 2);
    magnitude += std::pow(expected.real(i), 2);
  }
  return std::sqrt(difference / magnitude);
}

Tensor integers(Shape shape, const std::vector<int64_t>& values) { return {std::move(shape), values}; }

}  // namespace floorline::test
