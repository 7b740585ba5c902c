#include "bench/compare/agreement.h"

#include <cstring>

#include "base/error.h"
#include "weights/safetensors.h"

namespace floorline {
namespace {

float float_at(const TensorView& tensor, int64_t index) {
  float value = 0;
  std::memcpy(&value, tensor.bytes.data() + index * sizeof(float), sizeof(float));
  return value;
}

// Unlike std::max, it keeps a NaN.
double worse_of(double a, double b) { return std::isnan(a) || a > b ? a : b; }

// Null unless the tensor has a row for each token.
const Tensor* mask_of(const std::string& name, const Shape& shape, const Batch& batch) {
  const bool is_decoders = batch.contains("decoder_attention_mask") && name.find("encoder.") == name.npos;
  const Tensor* mask = find_tensor(batch, is_decoders ? "decoder_attention_mask" : "attention_mask");
  const bool has_token_rows = shape.size() == 3 || name.ends_with("_logits");
  return mask && has_token_rows && std::ranges::equal(std::span(shape).first(2), mask->shape()) ? mask : nullptr;
}

Difference difference_of(const TensorView& ours, const TensorView& theirs, const Tensor* mask, double least_norm = 0) {
  const int64_t rows = mask ? mask->size() : 1, width = element_count(ours.shape) / rows;
  double largest = 0, squared_error = 0, squared_norm = 0;
  for (int64_t row = 0; row < rows; ++row) {
    if (mask && mask->real(row) == 0) continue;
    for (int64_t i = row * width; i < (row + 1) * width; ++i) {
      const double expected = float_at(theirs, i), error = std::abs(float_at(ours, i) - expected);
      largest = worse_of(largest, error);
      squared_error += error * error;
      squared_norm += expected * expected;
    }
  }
  return {
      .max_abs = largest,
      .relative = squared_error == 0 ? 0 : std::sqrt(squared_error) / worse_of(std::sqrt(squared_norm), least_norm)};
}

bool is_gradient(std::string_view name) { return name.starts_with("grad."); }

double largest_gradient_norm(const SafetensorsFile& file) {
  double largest = 0;
  for (const auto& [name, tensor] : file.tensors()) {
    double squares = 0;
    for (int64_t i = 0, size = is_gradient(name) ? element_count(tensor.shape) : 0; i < size; ++i)
      squares += std::pow(float_at(tensor, i), 2);
    largest = worse_of(largest, std::sqrt(squares));
  }
  return largest;
}

}  // namespace

double error_bound(Precision precision, bool of_gradients) {
  if (precision == Precision::kFp32) return of_gradients ? 5e-4 : 1e-4;
  return precision == Precision::kBf16 ? 8e-2 : 2e-2;
}

OutputsCompared compare_outputs(const std::filesystem::path& ours, const std::filesystem::path& theirs,
                                const Batch& batch) {
  const SafetensorsFile our_file(ours), their_file(theirs);
  const double least_gradient_norm = 0.01 * largest_gradient_norm(their_file);
  OutputsCompared compared;
  for (const auto& [name, found] : our_file.tensors()) {
    const auto entry = their_file.tensors().find(name);
    if (entry == their_file.tensors().end()) fail("not comparable: it gave no {}.", name);
    const TensorView& expected = entry->second;
    if (expected.shape != found.shape)
      fail("not comparable: its {} has the shape {}, and ours {}.", name, to_string(expected.shape),
           to_string(found.shape));
    if (name == "loss" && std::isnan(float_at(found, 0)) && std::isnan(float_at(expected, 0)))
      fail("not comparable: both losses are NaN, as they are when no label counts.");
    if (name == "tokens") {
      compared.other_tokens = 0;
      for (int64_t i = 0; i < element_count(found.shape); ++i)
        *compared.other_tokens += float_at(found, i) != float_at(expected, i);
      continue;
    }
    const auto [max_abs, relative] =
        difference_of(found, expected, mask_of(name, found.shape, batch), is_gradient(name) ? least_gradient_norm : 0);
    compared.difference = {worse_of(compared.difference.max_abs, max_abs),
                           worse_of(compared.difference.relative, relative)};
  }
  return compared;
}

std::optional<DifferingLayer> find_differing_layer(const std::filesystem::path& ours,
                                                   const std::filesystem::path& theirs,
                                                   const std::vector<std::string>& order, const Batch& batch,
                                                   double bound) {
  const SafetensorsFile our_file(ours), their_file(theirs);
  for (const std::string& name : order) {
    const auto found = our_file.tensors().find(name);
    const TensorView& expected = their_file.tensors().at(name);
    if (found == our_file.tensors().end() || found->second.shape != expected.shape) continue;
    const Difference difference = difference_of(found->second, expected, mask_of(name, expected.shape, batch));
    if (!difference.is_within(bound))
      return DifferingLayer{name, if_finite(difference.max_abs), if_finite(difference.relative)};
  }
  return std::nullopt;
}

}  // namespace floorline
