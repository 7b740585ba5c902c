#include "engine/runtime/batch_layout.h"

#include <algorithm>
#include <cmath>

namespace floorline {
namespace {

// Calls visit(first, last) with each value's place in an image whose channels come first, as in PyTorch, and last.
template <typename Visit>
void for_each_pixel_value(const Image& image, const Visit& visit) {
  int first = 0;
  for (int channel = 0; channel < image.channels; ++channel)
    for (int y = 0; y < image.height; ++y)
      for (int x = 0; x < image.width; ++x) visit(first++, image.offset(channel, y, x));
}

void pack_images(const Tensor& pixels, const Image& image, const Operand& input) {
  for (int64_t row = 0; row < input.rows; ++row)
    for_each_pixel_value(image, [&](int first, int last) {
      const float value = pixels.real(row * input.width + first);
      convert_from_float(input.dtype, &value,
                         static_cast<std::byte*>(input.data) + input.offset(row, last) * size_of(input.dtype), 1);
    });
}

Tensor unpack_images(const Operand& result, const Image& image) {
  std::vector<float> values(size_t{1} * result.rows * result.width);
  for (int64_t row = 0; row < result.rows; ++row)
    for_each_pixel_value(
        image, [&](int first, int last) { values[row * result.width + first] = value_at(result, row, last); });
  return {{result.rows, image.channels, image.height, image.width}, values};
}

void pack_sequence_labels(const Tensor& labels, const Operand& input) {
  for (int64_t i = 0; i < int64_t{input.rows} * input.width; ++i) {
    if (input.dtype == DType::kI32) {
      input.row<int32_t>(0)[i] = static_cast<int32_t>(labels.integer(i));
    } else {
      input.row<float>(i / input.width)[i % input.width] = labels.real(i);
    }
  }
}

void pack_positions(const TokenLayout& tokens, const Tensor& ids, std::optional<int> padding_id, int32_t* positions) {
  int last = 0;
  tokens.pack(positions, 0, [&](int64_t i) -> int64_t {
    if (!padding_id) return i % tokens.length();
    if (i % tokens.length() == 0) last = *padding_id;
    return ids.integer(i) == *padding_id ? *padding_id : ++last;
  });
}

void pack_ranks(const TokenLayout& tokens, const Tensor* mask, const Tensor* prompt_length, int32_t* ranks) {
  int rank = 0;
  tokens.pack(ranks, 0, [&](int64_t i) {
    const bool is_real = !mask || mask->real(i) != 0;
    if (i % tokens.length() == 0) rank = 0;
    if (is_real || rank > 0) ++rank;
    return is_real && rank > (prompt_length ? prompt_length->integer(0) : 0) ? rank : 0;
  });
}

void pack_decoder_ids(const TokenLayout& tokens, const Batch& batch, const Network& network, int32_t* ids) {
  const Tensor& source = decoder_source(batch, network);
  const bool is_given = batch.contains("decoder_input_ids");
  tokens.pack(ids, 0, [&](int64_t i) -> int64_t {
    if (is_given) return source.integer(i);
    if (i % tokens.length() == 0) return network.decoder->start_id;
    return source.integer(i - 1) == Loss::kIgnoredLabel ? network.decoder->padding_id : source.integer(i - 1);
  });
}

// As in transformers, a position before the first counts as the first, and one past the last is ignored.
void pack_spans(const Batch& batch, int length, const Operand& input) {
  for (int end = 0; end < Spans::kEnds; ++end) {
    const Tensor& positions = *find_tensor(batch, end == 0 ? "start_positions" : "end_positions");
    for (int sequence = 0; sequence < input.rows; ++sequence) {
      const int64_t position = std::max<int64_t>(positions.integer(sequence), 0);
      input.row<int32_t>(sequence)[end] = position < length ? static_cast<int32_t>(position) : Loss::kIgnoredLabel;
    }
  }
}

int last_unpadded(const Tensor& ids, const Tensor* mask, int64_t sequence, std::optional<int> padding_id) {
  const int64_t length = ids.shape()[1], first = sequence * length;
  int64_t last = first + length - 1;
  while (last > first && (ids.integer(last) == padding_id || (mask && mask->real(last) == 0))) --last;
  return static_cast<int>(last - first);
}

// PyTorch's loss counts a masked position that has a label.
bool is_real_or_labelled(const Tensor* mask, const Tensor* labels, int64_t place) {
  return !mask || mask->real(place) != 0 || (labels && labels->integer(place) != Loss::kIgnoredLabel);
}

const Tensor* labels_of(Rows rows, const Batch& batch, const Network& network) {
  return network.target && network.target->rows == rows ? find_tensor(batch, "labels") : nullptr;
}

}  // namespace

void BatchLayout::arrange(const Batch& batch, const Network& network, Padding padding, bool round_capacity) {
  network_ = &network;
  padding_ = padding;
  is_rounded_ = round_capacity;
  if (const Tensor* pixels = find_tensor(batch, "pixel_values")) {
    const int images = static_cast<int>(pixels->shape()[0]);
    capacity_ = {.sequences = images, .tokens = images, .longest = 1};
    return;
  }

  const Tensor *mask = find_tensor(batch, "attention_mask"), *labels = labels_of(Rows::kTokens, batch, network);
  const bool keeps_all =
      padding == Padding::kCompute || batch.contains("start_positions");  // Its softmax is over them all.
  tokens_.arrange(find_tensor(batch, "input_ids")->shape(), mask, round_capacity,
                  [&](int64_t place) { return keeps_all || is_real_or_labelled(mask, labels, place); });
  if (network.decoder) arrange_decoder(batch);
  const auto [tokens, longest, is_dense] = tokens_.count();
  capacity_ = {.sequences = tokens_.sequences(),
               .tokens = tokens,
               .longest = longest,
               .is_dense = is_dense,
               .decoder = decoder_tokens_.count()};
}

// A decoder is causal, so a classifier needs nothing after the token that it reads.
void BatchLayout::arrange_decoder(const Batch& batch) {
  const Tensor *mask = find_tensor(batch, "decoder_attention_mask"),
               *labels = labels_of(Rows::kDecoderTokens, batch, *network_);
  const Tensor& ids = *find_tensor(batch, "input_ids");
  decoder_tokens_.arrange(decoder_source(batch, *network_).shape(), mask, is_rounded_, [&](int64_t place) {
    if (padding_ == Padding::kCompute) return true;
    return network_->reads_end_tokens() ? ids.integer(place) == network_->end_id
                                        : is_real_or_labelled(mask, labels, place);
  });
}

AttendedPairs BatchLayout::attended_pairs() const {
  return {tokens_.pairs_with(tokens_), decoder_tokens_.pairs_with(decoder_tokens_),
          decoder_tokens_.pairs_with(tokens_)};
}

void BatchLayout::pack(const Batch& batch, const TensorSpec& spec, const Operand& input) const {
  const auto& [feed, padding_id, of_decoder] = std::get<Input>(spec.source);
  const TokenLayout& tokens = side(of_decoder);
  const Tensor* mask = find_tensor(batch, of_decoder ? "decoder_attention_mask" : "attention_mask");
  const Tensor *ids = find_tensor(batch, "input_ids"), *labels = find_tensor(batch, "labels");
  int32_t* const indices = input.row<int32_t>(0);
  const auto integers_of = [&](const Tensor* tensor) {
    return [tensor](int64_t i) { return tensor ? tensor->integer(i) : 0; };
  };
  const auto for_each_sequence = [&](const auto& index_of) {
    for (int sequence = 0; sequence < input.rows; ++sequence) indices[sequence] = index_of(sequence);
  };
  switch (feed) {
    case Feed::kIds:
      return of_decoder ? pack_decoder_ids(tokens, batch, *network_, indices)
                        : tokens.pack(indices, 0, integers_of(ids));
    case Feed::kTypeIds: return tokens.pack(indices, 0, integers_of(find_tensor(batch, "token_type_ids")));
    case Feed::kPositions:
      if (const Tensor* given = find_tensor(batch, "position_ids")) return tokens.pack(indices, 0, integers_of(given));
      return pack_positions(tokens, *ids, padding_id, indices);
    case Feed::kVisible: return tokens.pack(indices, 0, [&](int64_t i) { return !mask || mask->real(i) != 0; });
    case Feed::kRanks: return pack_ranks(tokens, mask, find_tensor(batch, "prompt_length"), indices);
    case Feed::kStarts:
    case Feed::kFirstTokens: return for_each_sequence([&](int s) { return tokens.start(s); });
    case Feed::kLastTokens: return for_each_sequence([&](int s) { return tokens.last_token(s); });
    case Feed::kEndTokens:
      return for_each_sequence([&](int s) { return tokens.start(s) + *find_end_token(*ids, s, *network_); });
    case Feed::kLastUnpadded:
      return for_each_sequence([&](int s) { return tokens.start(s) + last_unpadded(*ids, mask, s, padding_id); });
    case Feed::kLabels:
      if (!are_tokens(spec.rows)) return pack_sequence_labels(*labels, input);
      return tokens.pack(indices, Loss::kIgnoredLabel, integers_of(labels));
    case Feed::kNextLabels:
      return tokens.pack(indices, Loss::kIgnoredLabel, [&](int64_t i) {
        return (i + 1) % tokens.length() == 0 ? Loss::kIgnoredLabel : labels->integer(i + 1);
      });
    case Feed::kSpans: return pack_spans(batch, tokens.length(), input);
    case Feed::kPixels: return pack_images(*find_tensor(batch, "pixel_values"), *spec.image, input);
  }
}

template <typename Visit>
void BatchLayout::for_each_row(const Operand& result, Rows rows, const Visit& visit) const {
  const auto visit_row = [&](int64_t from, int64_t to) {
    visit(static_cast<const std::byte*>(result.data) + result.offset(from, 0) * size_of(result.dtype), to);
  };
  if (are_tokens(rows)) return side(rows == Rows::kDecoderTokens).for_each_token(visit_row);
  for (int row = 0; row < result.rows; ++row) visit_row(row, row);
}

Tensor BatchLayout::unpack(const Operand& result, const TensorSpec& spec, std::optional<int> column) const {
  if (spec.image) return unpack_images(result, *spec.image);
  const Rows rows = spec.rows;
  const int width = column ? 1 : result.width;
  Shape shape;
  if (rows != Rows::kOne) shape.push_back(capacity_.sequences);
  if (are_tokens(rows)) shape.push_back(side(rows == Rows::kDecoderTokens).length());
  if (rows != Rows::kOne && !column) shape.push_back(width);

  Tensor tensor = Tensor::zeros(std::move(shape));
  for_each_row(result, rows, [&](const std::byte* row, int64_t place) {
    convert_to_float(result.dtype, row + column.value_or(0) * size_of(result.dtype), &tensor.floats()[place * width],
                     width);
  });
  return tensor;
}

std::optional<float> BatchLayout::find_non_finite(const Operand& result, const TensorSpec& spec) const {
  std::optional<float> found;
  std::vector<float> values(result.width);
  for_each_row(result, spec.rows, [&](const std::byte* row, int64_t) {
    convert_to_float(result.dtype, row, values.data(), values.size());
    for (const float value : values)
      if (!found && !std::isfinite(value)) found = value;
  });
  return found;
}

}  // namespace floorline
