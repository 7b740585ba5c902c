#include "bench/cli/training_labels.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "bench/measure/accuracy.h"

namespace floorline {
namespace {

Tensor own_ids(const Batch& batch) {
  const Tensor &ids = batch.at("input_ids"), &mask = batch.at("attention_mask");
  std::vector<int64_t> labels(ids.size());
  for (int64_t i = 0; i < ids.size(); ++i) labels[i] = mask.integer(i) != 0 ? ids.integer(i) : Loss::kIgnoredLabel;
  return {ids.shape(), labels};
}

// None if no text has a label. One that has none among others that do is ignored.
std::vector<int64_t> classes_of(const std::vector<TextRow>& rows, const Network& network) {
  std::vector<int64_t> classes;
  if (std::ranges::none_of(rows, [](const TextRow& row) { return row.text->input.label.has_value(); })) return classes;
  for (const TextRow& row : rows) {
    const TextInput& input = row.text->input;
    const std::optional<int> named = input.label ? class_named(*input.label, network.labels) : Loss::kIgnoredLabel;
    if (!named)
      fail("{}: label: expected one of {}, or its number, found \"{}\".", input.origin, fmt::join(network.labels, ", "),
           *input.label);
    classes.push_back(*named);
  }
  return classes;
}

}  // namespace

bool add_training_labels(Workload& workload, const Network& network) {
  if (network.generates() || network.head == Head::kMaskedLm) {
    workload.batch.emplace("labels", own_ids(workload.batch));
    return true;
  }
  const bool takes_classes =
      network.head == Head::kSequenceClassification && network.target->criterion == Criterion::kCrossEntropy;
  const std::vector<int64_t> classes = takes_classes ? classes_of(workload.texts.rows, network) : workload.classes;
  if (classes.empty()) {
    add_random_labels(workload.batch, network);
  } else {
    workload.batch.emplace("labels", Tensor({std::ssize(classes)}, classes));
  }
  return !classes.empty();
}

}  // namespace floorline
