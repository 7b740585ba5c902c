#include "engine/models/heads.h"

#include <algorithm>

#include "base/error.h"

namespace floorline {
namespace {

constexpr Names<Criterion, 3> kProblemTypes{{{"single_label_classification", Criterion::kCrossEntropy},
                                             {"multi_label_classification", Criterion::kBinaryCrossEntropy},
                                             {"regression", Criterion::kSquaredError}}};

Criterion criterion_of(const Config& config, int classes) {
  const std::string problem = config.text("problem_type", classes == 1 ? "regression" : "single_label_classification");
  if (problem == "single_label_classification" && classes == 1)
    fail("{}: \"problem_type\": single_label_classification needs 2 labels or more, found 1.", config.source());
  if (const std::optional<Criterion> criterion = value_in(kProblemTypes, problem)) return *criterion;
  fail(
      "{}: \"problem_type\": expected single_label_classification, multi_label_classification or regression, found "
      "\"{}\".",
      config.source(), problem);
}

void output_logits_and_loss(const Scope& scope, Value logits, Criterion criterion, Network& network) {
  network.target = {.criterion = criterion, .rows = network.graph.tensors[logits.id].rows, .classes = logits.width};
  scope.output("logits", logits);
  scope.output("loss",
               loss(scope, logits, criterion, network.head == Head::kCausalLm ? Feed::kNextLabels : Feed::kLabels));
}

Value output_bias(const OutputLayer& decoder, int entries) {
  const std::vector<std::string>& names = decoder.bias_names;
  if (names.empty()) return {};
  const bool is_tied = decoder.tied_table.value &&
                       !decoder.scope.weights().stores_apart({.names = {names.front()}}, {.names = {names.back()}});
  return decoder.scope.weight({.names = names, .shape = {entries}, .listed_name = is_tied ? names.back() : ""});
}

Value score_labels(const Scope& classifier, const Config& config, Value x, Network& network) {
  network.labels = config.labels(network.decoder ? 3 : 2);
  return linear(classifier, x, static_cast<int>(network.labels.size()));
}

}  // namespace

void classify(const Scope& root, Value logits, Network& network, Criterion criterion) {
  output_logits_and_loss(root, logits, criterion, network);
  if (criterion == Criterion::kCrossEntropy) root.output("probabilities", softmax(root, logits));
}

void classify_sequences(const Scope& root, const Config& config, Value logits, Network& network) {
  const Criterion criterion = criterion_of(config, logits.width);
  classify(root, logits, network, criterion);
  // A lone label with no stated problem is trained as a regression, but scored as a probability.
  if (criterion != Criterion::kCrossEntropy)
    network.score = config.text("problem_type", "") == "regression" ? Score::kLogit : Score::kSigmoid;
}

void classify_sequences(const Scope& root, const Scope& classifier, const Config& config, Value pooled,
                        Network& network) {
  classify_sequences(root, config, score_labels(classifier, config, pooled, network), network);
}

void classify_tokens(const Scope& root, const Config& config, Value hidden, Network& network) {
  classify(root, score_labels(root / "classifier", config, hidden, network), network);
}

void find_answer_span(const Scope& root, Value hidden, Network& network) {
  const Value logits = linear(root / "qa_outputs", hidden, 2);
  root.output("start_logits", logits, 0);
  root.output("end_logits", logits, 1);
  root.output("loss", span_loss(root, logits));
  network.target = {.is_span = true};
}

void predict_tokens(const Scope& loss_scope, const OutputLayer& decoder, Value x, Network& network) {
  const Scope& scope = decoder.scope;
  const int entries = network.vocabulary.value;
  const Value weight = tied_or_own(scope, decoder.tied_table, {entries, x.width});
  Value logits = linear(scope, x, weight, output_bias(decoder, entries));
  if (decoder.fixed_bias) logits = shift(loss_scope, logits, decoder.fixed_bias);
  output_logits_and_loss(loss_scope, logits, Criterion::kCrossEntropy, network);
}

void refuse_head(const Config& config, const Network& network) {
  fail("{}: the head {} is not supported for {}. Choose another with --head.", config.source(),
       name_in(kHeadNames, network.head), network.model_type);
}

}  // namespace floorline
