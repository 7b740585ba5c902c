#include "bench/input/labels.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/format.h"
#include "base/names.h"
#include "bench/input/random_batch.h"

namespace floorline {
namespace {

// The class that a label stands for, by its name or its number.
std::optional<int> class_named(const std::string& label, const std::vector<std::string>& classes) {
  for (int i = 0; i < std::ssize(classes); ++i)
    if (lower_case(label) == lower_case(classes[i])) return i;
  for (int i = 0; i < std::ssize(classes); ++i)
    if (label == std::to_string(i) || label == std::to_string(i) + ".0") return i;
  return std::nullopt;
}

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

bool add_training_labels(Batch& batch, const Texts& texts, const std::vector<int64_t>& image_classes,
                         const Network& network) {
  if (network.generates() || network.head == Head::kMaskedLm) {
    batch.emplace("labels", own_ids(batch));
    return true;
  }
  const bool takes_classes =
      network.head == Head::kSequenceClassification && network.target->criterion == Criterion::kCrossEntropy;
  const std::vector<int64_t> classes = takes_classes ? classes_of(texts.rows, network) : image_classes;
  if (classes.empty()) {
    add_random_labels(batch, network);
  } else {
    batch.emplace("labels", Tensor({std::ssize(classes)}, classes));
  }
  return !classes.empty();
}

void Accuracy::count(const Answer& answer, const std::string& label) {
  count(answer, class_named(label, classes_).value_or(-1));
}

void Accuracy::count(const Answer& answer, int64_t label) {
  const auto* classification = std::get_if<Classification>(&answer);
  if (!classification || classes_.size() < 2) return;
  ++(label >= 0 && label < std::ssize(classes_) ? judged_ : unknown_);
  correct_ += label == classification->index;
}

std::string Accuracy::to_text() const {
  const std::string unjudged =
      unknown_ > 0 ? fmt::format("{} had a label that is none of the model's", format_count(unknown_, "input")) : "";
  if (judged_ == 0) return unjudged.empty() ? "" : fmt::format("accuracy unknown: {}\n", unjudged);
  return fmt::format("accuracy {} of {} ({:.2f}%){}{}\n", correct_, judged_, 100.0 * correct_ / judged_,
                     unjudged.empty() ? "" : "; ", unjudged);
}

}  // namespace floorline
