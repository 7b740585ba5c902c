#include "engine/graph/builder.h"

#include <cmath>

#include "base/error.h"
#include "engine/graph/scope_name.h"

namespace floorline {
namespace {

Rows rows_of(const Scope& scope, Value value) { return scope.graph().tensors[value.id].rows; }

TensorSpec spec_of(const Scope& scope, const OutputSize& size) {
  TensorSpec spec{.width = size.width, .element = size.is_fp32 ? Element::kFp32 : Element::kReal, .image = size.image};
  switch (size.rows) {
    case OutputSize::Rows::kAsInput: spec.rows = rows_of(scope, size.input); break;
    case OutputSize::Rows::kOnePerSequence: spec.rows = Rows::kSequences; break;
    case OutputSize::Rows::kOne: spec.rows = Rows::kOne; break;
  }
  if (size.keeps_image) spec.image = scope.graph().tensors[size.input.id].image;
  return spec;
}

// The shape of an op's input, which must be images that hold its window.
Image image_for(const Scope& scope, Value x, int window_side) {
  const std::optional<Image> image = scope.graph().tensors[x.id].image;
  if (!image || std::min(image->height, image->width) < window_side)
    fail("module \"{}\": expected images of at least {} x {} pixels.", scope.name(), window_side, window_side);
  return *image;
}

}  // namespace

Scope Scope::operator/(std::string_view child) const {
  Scope inner = *this;
  if (!name_.empty() && !child.empty()) inner.name_ += '.';
  inner.name_ += child;
  return inner;
}

Scope Scope::in_range(std::string range) const {
  Scope grouped = *this;
  grouped.range_ = std::move(range);
  return grouped;
}

Value Scope::indices(Input input, std::optional<Rows> rows) const {
  return graph_->add_tensor({.source = input,
                             .width = input.feed == Feed::kSpans ? Spans::kEnds : 1,
                             .rows = rows.value_or(input.of_decoder ? Rows::kDecoderTokens : Rows::kTokens),
                             .element = Element::kIndex});
}

Value Scope::images(const Image& image) const {
  TensorSpec spec = spec_of(*this, OutputSize::images(image));
  spec.source = Input{Feed::kPixels};
  return graph_->add_tensor(std::move(spec));
}

Parameter Scope::parameter(std::string_view leaf, Shape shape, float typical_value) const {
  return {.names = {(*this / leaf).name_}, .shape = std::move(shape), .typical_value = typical_value};
}

Weight Scope::checked(Parameter parameter) const {
  weights_->check(parameter);
  return as_weight(std::move(parameter));
}

Value Scope::emit(Op op, const OutputSize& size) const {
  const Value value = graph_->add_tensor(spec_of(*this, size));
  std::visit([&](auto& typed) { *typed.outputs().front() = value; }, op);
  graph_->nodes.push_back({.op = op, .scope = name_, .range = range_});
  for (const std::string& outer : path_to(name_)) graph_->scope_outputs[outer] = value;
  return value;
}

void Scope::returns(Value value) const {
  if (!name_.empty()) graph_->scope_outputs[name_] = value;
}

void Scope::output(std::string name, Value value, std::optional<int> column) const {
  graph_->outputs.push_back({.name = std::move(name), .value = value, .column = column});
}

Value embedding(const Scope& scope, Value ids, Value table, const EmbeddingOptions& options) {
  const Embedding::Lookup lookup{ids, table, options.offset, options.scale, options.padding_id.value_or(-1)};
  return scope.emit(Embedding{.lookups = {lookup}});
}

Value linear(const Scope& scope, Value x, int width, bool has_bias) {
  Weight weight = scope.checked(scope.parameter("weight", {width, x.width}));
  // PyTorch flattens channels first, and they are last here.
  if (const std::optional<Image> image = scope.graph().tensors[x.id].image)
    weight = swap_axes(weight, image->channels, image->height * image->width, weight.shape);
  const Value matrix = scope.graph().add_weight(std::move(weight));
  return linear(scope, x, matrix, has_bias ? scope.weight(scope.parameter("bias", {width})) : Value{});
}

Value linear(const Scope& scope, Value x, Value weight, Value bias) {
  weight.rows = scope.graph().source<Weight>(weight.id)->rows();
  return scope.emit(Linear{.x = x, .weight = weight, .bias = bias});
}

Value layer_norm(const Scope& scope, Value x, float epsilon) {
  const LayerNorm op{.x = x,
                     .gamma = scope.weight(scope.parameter("weight", {x.width}, 1)),
                     .beta = scope.weight(scope.parameter("bias", {x.width})),
                     .epsilon = epsilon};
  return scope.emit(op);
}

Value rms_norm(const Scope& scope, Value x, float epsilon, std::optional<int> head_size) {
  const Value gamma = scope.weight(scope.parameter("weight", {head_size.value_or(x.width)}, 1));
  return scope.emit(RmsNorm{.x = x, .gamma = gamma, .epsilon = epsilon});
}

Value rotary_angles(const Scope& scope, const std::vector<float>& frequencies, float scale) {
  Weight weight =
      derive((scope / "inv_freq").name(), {std::ssize(frequencies)}, [=](const WeightSource&) { return frequencies; });
  weight.is_trained = false;
  const RotaryAngles op{.positions = scope.indices({Feed::kPositions}),
                        .frequencies = scope.graph().add_weight(std::move(weight)),
                        .scale = scale};
  scope.graph().tensors[op.frequencies.id].element = Element::kFp32;
  const Value cos_sin = scope.emit(op);
  scope.graph().scope_outputs.erase(scope.name());  // PyTorch's module returns them apart, and each twice.
  return cos_sin;
}

Value rotary(const Scope& scope, Value x, Value cos_sin) { return scope.emit(Rotary{.x = x, .cos_sin = cos_sin}); }

Value attention(const Scope& scope, Value q, Value k, Value v, const Sequences& sequences,
                const AttentionOptions& options) {
  Attention op{
      .q = q, .k = k, .v = v, .starts = sequences.starts, .visible = sequences.visible, .heads = options.heads};
  const int head_size = q.width / options.heads;
  op.scale = options.scale.value_or(static_cast<float>(1 / std::sqrt(head_size)));
  op.causal = options.causal;
  op.noise.rate = options.dropout;
  op.window = options.window;
  if (options.keys) {
    op.key_starts = options.keys->starts;
    op.visible = options.keys->visible;
  }
  return scope.emit(op);
}

Value columns(const Scope& scope, Value x, int first, int width) {
  return scope.graph().add_tensor(
      {.source = Slice{.parent = x.id, .first = first}, .width = width, .rows = rows_of(scope, x)});
}

Value one_of_each_sequence(const Scope& scope, Value x, Input tokens) {
  tokens.of_decoder = scope.graph().is_of_decoder(x);
  const Value indices = scope.indices(tokens, Rows::kSequences);
  return scope.emit(Gather{.x = x, .indices = indices});
}

Value pool(const Scope& scope, Value x, const std::vector<Pooling>& modes) {
  Pool op{
      .x = x, .starts = scope.indices({Feed::kStarts}, Rows::kSequenceBounds), .ranks = scope.indices({Feed::kRanks})};
  std::ranges::copy(modes, op.modes.begin());
  op.y.width = static_cast<int>(modes.size()) * x.width;
  return scope.emit(op);
}

Value normalize(const Scope& scope, Value x) { return scope.emit(Normalize{.x = x}); }

Value conv(const Scope& scope, Value x, const ConvOptions& options) {
  const auto [filters, side, padding] = options;
  const Image input = image_for(scope, x, side - 2 * padding);
  const Weight stored = scope.checked(scope.parameter("weight", {filters, input.channels, side, side}));
  const Weight channels_last = swap_axes(stored, input.channels, side * side, {filters, side * side * input.channels});
  const Conv op{.x = x,
                .weight = scope.graph().add_weight(channels_last),
                .bias = scope.weight(scope.parameter("bias", {filters})),
                .input = input,
                .filters = filters,
                .side = side,
                .padding = padding};
  return scope.emit(op);
}

Value batch_norm(const Scope& scope, Value x, float epsilon) {
  const Image image = image_for(scope, x, 1);
  const auto statistic = [&](std::string_view name, float typical_value) {
    Weight weight = scope.checked(scope.parameter(name, {image.channels}, typical_value));
    weight.is_trained = false;
    return scope.graph().add_weight(std::move(weight));
  };
  const BatchNorm op{.x = x,
                     .gamma = scope.weight(scope.parameter("weight", {image.channels}, 1)),
                     .beta = scope.weight(scope.parameter("bias", {image.channels})),
                     .mean = statistic("running_mean", 0),
                     .variance = statistic("running_var", 1),
                     .image = image,
                     .epsilon = epsilon};
  return scope.emit(op);
}

Value max_pool(const Scope& scope, Value x, int side) {
  const MaxPool op{.x = x, .input = image_for(scope, x, side), .side = side};
  return scope.emit(op);
}

Value activation(const Scope& scope, Value x, Function function) {
  return scope.emit(Activation{.x = x, .function = function});
}

Value shift(const Scope& scope, Value x, Value bias) { return scope.emit(Activation{.x = x, .bias = bias}); }

Value dropout(const Scope& scope, Value x, float rate) {
  return rate > 0 ? scope.emit(Dropout{.x = x, .noise = {.rate = rate}}) : x;
}

Value add(const Scope& scope, Value a, Value b) { return scope.emit(Add{.a = a, .b = b}); }

Value multiply(const Scope& scope, Value a, Value b) { return scope.emit(Multiply{.a = a, .b = b}); }

Value softmax(const Scope& scope, Value x) { return scope.emit(Softmax{.x = x}); }
Value log_softmax(const Scope& scope, Value x) { return scope.emit(Softmax{.x = x, .log = true}); }

Value loss(const Scope& scope, Value logits, Criterion criterion, Feed labels) {
  const bool are_classes = criterion == Criterion::kCrossEntropy;
  const Value input =
      scope.graph().add_tensor({.source = Input{.feed = labels, .of_decoder = scope.graph().is_of_decoder(logits)},
                                .width = are_classes ? 1 : logits.width,
                                .rows = rows_of(scope, logits),
                                .element = are_classes ? Element::kIndex : Element::kFp32});
  return scope.emit(Loss{.logits = logits, .labels = input, .criterion = criterion});
}

Value span_loss(const Scope& scope, Value logits) {
  const Spans spans{.logits = logits,
                    .starts = scope.indices({Feed::kStarts}, Rows::kSequenceBounds),
                    .last_tokens = scope.indices({Feed::kLastTokens}, Rows::kSequences),
                    .labels = scope.indices({Feed::kSpans}, Rows::kSequences)};
  return scope.emit(SpanLoss{.spans = spans});
}

}  // namespace floorline
