#include "engine/runtime/batch.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace floorline {
namespace {

// The first name is required.
void check_input_names(const Batch& batch, std::span<const std::string_view> names) {
  if (!batch.contains(names.front())) fail("{} is missing. The inputs are: {}.", names.front(), fmt::join(names, ", "));
  for (const auto& [name, tensor] : batch)
    if (std::ranges::count(names, name) == 0)
      fail("{} is not an input of this model. Its inputs are: {}.", name, fmt::join(names, ", "));
}

void check_same_shape(std::string_view name, const Tensor& tensor, const Tensor& ids,
                      std::string_view whose = "input_ids") {
  if (tensor.shape() != ids.shape())
    fail("{}: expected shape {}, as {} has, found {}.", name, to_string(ids.shape()), whose, to_string(tensor.shape()));
}

void check_integers(std::string_view name, const Tensor& tensor) {
  if (!is_integer(tensor.dtype()))
    fail("{}: expected integers, found {}. Save it as int64.", name, name_of(tensor.dtype()));
}

void check_indices(std::string_view name, const Tensor& tensor, const Limit& limit) {
  check_integers(name, tensor);
  const int64_t length = tensor.shape()[1];
  for (int64_t i = 0, size = tensor.size(); i < size; ++i)
    if (const int64_t index = tensor.integer(i); index < 0 || index >= limit.value)
      fail("{}[{}, {}]: expected 0 to {} ({} is {}), found {}. Use the tokenizer that belongs to this model.", name,
           i / length, i % length, limit.value - 1, limit.origin, limit.value, index);
}

void check_rows(std::string_view name, const Tensor& ids, const Network& network) {
  if (ids.shape().size() != 2 || ids.size() == 0)
    fail("{}: expected shape [sequences, length] with at least one token, found {}.", name, to_string(ids.shape()));
  check_batch_size(ids.shape()[0], ids.shape()[1], network);
}

void check_mask(std::string_view name, const Tensor& mask) {
  const int64_t length = mask.shape()[1];
  for (int64_t row = 0; row < mask.shape()[0]; ++row) {
    bool any_visible = false;
    for (int64_t column = 0; column < length; ++column) {
      const float value = mask.real(row * length + column);
      if (value != 0 && value != 1) fail("{}[{}, {}]: expected 0 or 1, found {}.", name, row, column, value);
      any_visible |= value == 1;
    }
    if (!any_visible) fail("{}: row {} is all zeros, so it has nothing to attend to. Leave the row out.", name, row);
  }
}

void check_labels(const Tensor& labels, const Tensor& ids, const Network& network) {
  if (!network.target) fail("labels: this head has no loss. Leave the labels out, or choose another with --head.");
  const Target& target = *network.target;
  const bool are_classes = target.criterion == Criterion::kCrossEntropy;
  if (are_classes && !is_integer(labels.dtype()))
    fail("labels: expected integer classes, found {}. For other labels, set \"problem_type\" in the config.",
         name_of(labels.dtype()));

  const int64_t sequences = ids.shape()[0], each = are_classes ? 1 : target.classes;
  if (target.rows == Rows::kTokens) {
    check_same_shape("labels", labels, ids);
  } else if (target.rows == Rows::kDecoderTokens) {
    check_same_shape("labels", labels, ids, "decoder_input_ids");
  } else if (labels.size() != sequences * each || (sequences > 1 && labels.shape()[0] != sequences)) {
    fail("labels: expected {} for each of {} sequences, found shape {}.", each, sequences, to_string(labels.shape()));
  }

  for (int64_t i = 0, size = labels.size(); i < size; ++i) {
    if (!are_classes) {
      if (!std::isfinite(labels.real(i))) fail("labels: expected finite numbers, found {}.", labels.real(i));
    } else if (const int64_t label = labels.integer(i);
               label != Loss::kIgnoredLabel && (label < 0 || label >= target.classes)) {
      fail("labels: expected 0 to {}, or {} to ignore one, found {}.", target.classes - 1, Loss::kIgnoredLabel, label);
    }
  }
}

void check_spans(const Batch& batch, int64_t sequences) {
  for (const std::string_view name : {"start_positions", "end_positions"}) {
    const Tensor* positions = find_tensor(batch, name);
    if (!positions) fail("{} is missing. An answer's loss needs both start_positions and end_positions.", name);
    check_integers(name, *positions);
    if (positions->size() != sequences)
      fail("{}: expected 1 for each of {} sequences, found shape {}.", name, sequences, to_string(positions->shape()));
  }
}

void check_decoder_inputs(const Batch& batch, const Tensor& ids, const Network& network) {
  const Tensor& source = decoder_source(batch, network);
  const bool is_given = batch.contains("decoder_input_ids");
  const std::string_view name = is_given ? "decoder_input_ids" : &source == &ids ? "input_ids" : "labels";
  check_rows(name, source, network);
  if (source.shape()[0] != ids.shape()[0])
    fail("{}: expected {} sequences, as input_ids has, found {}.", name, ids.shape()[0], source.shape()[0]);
  if (is_given) check_indices(name, source, network.vocabulary);
  if (const Tensor* mask = find_tensor(batch, "decoder_attention_mask")) {
    check_same_shape("decoder_attention_mask", *mask, source, name);
    check_mask("decoder_attention_mask", *mask);
  }
  if (!network.reads_end_tokens()) return;
  check_same_shape(name, source, ids);
  for (int64_t row = 0; row < ids.shape()[0]; ++row)
    if (!find_end_token(ids, row, network))
      fail(
          "input_ids: row {} lacks the end token {}, which this classifier reads. Use the tokenizer that belongs to "
          "this model.",
          row, *network.end_id);
}

// Pooling needs a token after the prompt.
void check_prompt_length(const Tensor& prompt_length, const Tensor& ids, const Tensor* mask) {
  check_integers("prompt_length", prompt_length);
  if (prompt_length.size() != 1 || prompt_length.integer(0) < 0)
    fail("prompt_length: expected one count of tokens for the whole batch, found shape {}.",
         to_string(prompt_length.shape()));
  const int64_t length = ids.shape()[1];
  for (int64_t row = 0; row < ids.shape()[0]; ++row) {
    int64_t first = 0, last = length - 1;
    while (mask && mask->real(row * length + first) == 0) ++first;
    while (mask && mask->real(row * length + last) == 0) --last;
    if (last - first < prompt_length.integer(0))
      fail("input {} has no token after its prompt's {}, so there is nothing to pool.", row + 1,
           prompt_length.integer(0));
  }
}

void check_token_input_names(const Batch& batch, const Network& network) {
  std::array<std::string_view, 7> names{"input_ids", "attention_mask"};
  size_t count = 2;
  const auto allow = [&](std::initializer_list<std::string_view> more) {
    for (const std::string_view name : more) names[count++] = name;
  };
  if (!network.refuses_token_types) allow({"token_type_ids"});
  if (network.pools_without_prompt) allow({"prompt_length"});
  if (network.decoder) allow({"decoder_input_ids", "decoder_attention_mask"});
  network.target&& network.target->is_span ? allow({"start_positions", "end_positions"}) : allow({"labels"});
  check_input_names(batch, std::span(names).first(count));
}

// Returns the ids that any labels go with.
const Tensor& checked_tokens(const Batch& batch, const Network& network) {
  check_token_input_names(batch, network);
  const Tensor& ids = *find_tensor(batch, "input_ids");
  check_rows("input_ids", ids, network);
  check_indices("input_ids", ids, network.vocabulary);
  if (const Tensor* mask = find_tensor(batch, "attention_mask")) {
    check_same_shape("attention_mask", *mask, ids);
    check_mask("attention_mask", *mask);
  }
  if (const Tensor* prompt_length = find_tensor(batch, "prompt_length"))
    check_prompt_length(*prompt_length, ids, find_tensor(batch, "attention_mask"));
  if (batch.contains("start_positions") || batch.contains("end_positions")) check_spans(batch, ids.shape()[0]);
  // A network without token types ignores them, as it does in transformers.
  if (const Tensor* types = find_tensor(batch, "token_type_ids"); types && network.token_types) {
    check_same_shape("token_type_ids", *types, ids);
    check_indices("token_type_ids", *types, *network.token_types);
  }
  if (!network.decoder) return ids;
  check_decoder_inputs(batch, ids, network);
  return decoder_source(batch, network);
}

const Tensor& checked_images(const Batch& batch, const Network& network) {
  check_input_names(batch, std::array<std::string_view, 2>{"pixel_values", "labels"});
  const Tensor& pixels = *find_tensor(batch, "pixel_values");
  const Shape& shape = pixels.shape();
  const auto& [image, mean, deviation] = *network.images;
  if (shape.size() != 4 || shape[0] == 0 || shape[1] != image.channels || shape[2] != image.height ||
      shape[3] != image.width)
    fail("pixel_values: expected shape [images, {}, {}, {}] with at least one image, found {}.", image.channels,
         image.height, image.width, to_string(shape));
  if (is_integer(pixels.dtype()))
    fail("pixel_values: expected real numbers, found {}. Save (byte / 255 - {}) / {} as float32.",
         name_of(pixels.dtype()), mean, deviation);
  check_batch_size(shape[0], 1, network);
  for (int64_t i = 0, size = pixels.size(); i < size; ++i)
    if (!std::isfinite(pixels.real(i)))
      fail("pixel_values: expected finite numbers, found {} in image {}.", pixels.real(i), i / image.size());
  return pixels;
}

}  // namespace

const Tensor* find_tensor(const Batch& batch, std::string_view name) {
  const auto found = batch.find(name);
  return found == batch.end() ? nullptr : &found->second;
}

bool has_labels(const Batch& batch) { return batch.contains("labels") || batch.contains("start_positions"); }

const Tensor& decoder_source(const Batch& batch, const Network& network) {
  if (const Tensor* ids = find_tensor(batch, "decoder_input_ids")) return *ids;
  return *find_tensor(batch, network.head == Head::kSeq2SeqLm && has_labels(batch) ? "labels" : "input_ids");
}

std::optional<int> find_end_token(const Tensor& ids, int64_t row, const Network& network) {
  const auto length = static_cast<int>(ids.shape()[1]);
  for (int position = length - 1; position >= 0; --position)
    if (ids.integer(row * length + position) == network.end_id) return position;
  return std::nullopt;
}

void check_can_train(const Batch& batch, const Network& network) {
  if (!network.trains)
    fail("{} has no backward pass here. To measure a training step in PyTorch, use floorline.analyze.",
         network.model_type);
  if (!network.target) fail("a backward pass needs a loss, and this head has none. Choose another with --head.");
  if (!has_labels(batch))
    fail("a backward pass needs a loss, and so {} among the inputs.",
         network.target->is_span ? "start_positions and end_positions" : "labels");
}

void check_batch_size(int64_t sequences, int64_t length, const Network& network) {
  if (network.images) {
    if (const int64_t most = kMaxBatchValues / network.images->shape.size(); sequences > most)
      fail(ErrorKind::kTooLarge, "batch size: expected at most {} images, found {}. Use a smaller batch.", most,
           sequences);
    return;
  }
  if (length > network.positions.value)
    fail("input length: expected at most {} tokens ({}), found {}. Shorten the input.", network.positions.value,
         network.positions.origin, length);
  if (sequences * length > kMaxBatchTokens)
    fail(ErrorKind::kTooLarge, "batch size: expected at most {} tokens, found {}. Use a smaller batch.",
         kMaxBatchTokens, sequences * length);
}

void check_batch(const Batch& batch, const Network& network) {
  const Tensor& inputs = network.images ? checked_images(batch, network) : checked_tokens(batch, network);
  if (const Tensor* labels = find_tensor(batch, "labels")) check_labels(*labels, inputs, network);
}

}  // namespace floorline
