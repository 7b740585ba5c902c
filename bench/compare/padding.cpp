#include <algorithm>
#include <numeric>

#include "bench/compare/ladder_sides.h"

namespace floorline {
namespace {

// For each place in the batch, the one whose token moves there.
std::vector<int64_t> real_tokens_first(const Tensor& mask) {
  std::vector<int64_t> places(mask.size());
  std::iota(places.begin(), places.end(), 0);
  for (auto row = places.begin(); row != places.end(); row += mask.shape()[1])
    std::stable_partition(row, row + mask.shape()[1], [&](int64_t place) { return mask.real(place) != 0; });
  return places;
}

Tensor reordered(const Tensor& tensor, const std::vector<int64_t>& places) {
  const size_t width = size_of(tensor.dtype());
  std::vector<std::byte> bytes;
  for (const int64_t place : places)
    std::ranges::copy(tensor.bytes().subspan(place * width, width), std::back_inserter(bytes));
  return Tensor({.dtype = tensor.dtype(), .shape = tensor.shape(), .bytes = bytes});
}

bool has_zeros(const Tensor* mask) { return mask && std::ranges::count(mask->to_floats(), 0) > 0; }

}  // namespace

bool has_padding(const Batch& batch) {
  return has_zeros(find_tensor(batch, "attention_mask")) || has_zeros(find_tensor(batch, "decoder_attention_mask"));
}

std::optional<Batch> with_padding_last(const Batch& batch) {
  std::optional<Batch> moved;
  const bool has_decoder_input = batch.contains("decoder_input_ids") || batch.contains("decoder_attention_mask");
  for (const auto& [name, tensor] : batch) {
    const bool is_decoders = name.starts_with("decoder_") || (name == "labels" && has_decoder_input);
    const Tensor* mask = find_tensor(batch, is_decoders ? "decoder_attention_mask" : "attention_mask");
    if (!mask || mask->shape() != tensor.shape()) continue;
    const std::vector<int64_t> places = real_tokens_first(*mask);
    if (std::ranges::is_sorted(places)) continue;
    if (!moved) moved = batch;
    moved->at(name) = reordered(tensor, places);
  }
  return moved;
}

Batch with_padding_as_tokens(Batch batch) {
  batch.erase("attention_mask");
  return batch;
}

}  // namespace floorline
