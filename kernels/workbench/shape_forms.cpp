// Each op from the text of its shape. shape_text.cpp goes the other way.

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/names.h"
#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

// A shape's text, taken apart, and the types that its operands are to have.
struct Written {
  std::vector<int> sizes;
  std::set<std::string, std::less<>> words;
  DType activations = DType::kF32;
  DType weights = DType::kF32;
  bool allow_tf32 = false;

  bool has(std::string_view word) const { return words.contains(word); }
  Operand rows(int64_t count, int64_t width, bool present = true) const {
    return present ? sized(activations, count, width) : Operand{};
  }
  Operand weight(int64_t count, int64_t width) const { return sized(weights, count, width); }
  static Operand fp32(int64_t count, int64_t width) { return sized(DType::kF32, count, width); }

  Function function() const {
    Function found = Function::kIdentity;
    for (const Function named :
         {Function::kGeluErf, Function::kGeluTanh, Function::kRelu, Function::kSilu, Function::kTanh})
      if (has(name_of(named)) && std::exchange(found, named) != Function::kIdentity)
        fail("expected at most one function");
    return found;
  }

  Image image() const { return {sizes[1], sizes[2], sizes[3]}; }

  static Operand sized(DType dtype, int64_t count, int64_t width) {
    constexpr int64_t kMostElements = 1 << 30;
    if (count > kMostElements || width > kMostElements || count * width > kMostElements)
      fail("expected at most 2^30 elements in an operand, found {} rows of {}", count, width);
    return matrix(dtype, static_cast<int>(count), static_cast<int>(width));
  }
  static Operand indices(int64_t count, int64_t width = 1) { return sized(DType::kI32, count, width); }
};

constexpr float kEpsilon = 1e-5F;
constexpr float kDropoutRate = 0.1F;

Operand images(const Written& text, const Image& image) {
  return text.rows(text.sizes[0], int64_t{image.channels} * image.height * image.width);
}

LayerNorm norm_of(const Written& text, bool has_residual) {
  const Operand rows = text.rows(text.sizes[0], text.sizes[1]), vector = text.rows(1, rows.width);
  return {rows, has_residual ? rows : Operand{}, vector, vector, rows, kEpsilon};
}

Linear linear_of(const Written& text) {
  const int rows = text.sizes[0], depth = text.sizes[1], width = text.sizes[2];
  return {text.rows(rows, depth),
          text.weight(width, depth),
          text.rows(1, width, !text.has("no_bias")),
          text.rows(rows, width, text.has("residual")),
          text.rows(rows, width),
          text.function(),
          text.allow_tf32};
}

Conv conv_of(const Written& text, const Image& input, int filters, int side, Function function) {
  Conv op{.x = images(text, input),
          .weight = text.weight(filters, int64_t{side} * side * input.channels),
          .bias = text.rows(1, filters),
          .input = input,
          .filters = filters,
          .side = side,
          .padding = text.has("padded") ? side / 2 : 0,
          .function = function,
          .allow_tf32 = text.allow_tf32};
  if (std::min(op.output().height, op.output().width) < 1) fail("the window is larger than the image");
  op.y = images(text, op.output());
  return op;
}

MaxPool pool_of(const Written& text, const Image& input) {
  if (std::min(input.height, input.width) < 2) fail("the window is larger than the image");
  MaxPool op{.x = images(text, input), .input = input};
  op.y = images(text, op.output());
  return op;
}

Softmax softmax_of(const Written& text, int width) {
  return {text.rows(text.sizes[0], width), Written::sized(DType::kF32, text.sizes[0], width), text.has("log")};
}

// q, k and v are columns of one matrix, as in a model, unless the keys are another sequence's, of the same length.
Attention attention_of(const Written& text, int length) {
  const int sequences = text.sizes[0], heads = text.sizes[2], head_size = text.sizes[3];
  const Operand y = text.rows(int64_t{sequences} * length, int64_t{heads} * head_size);
  Operand view = y;
  const bool is_cross = text.has("cross");
  if (is_cross && text.has("causal")) fail("cross-attention is not causal");
  if (!is_cross) view.stride = text.rows(y.rows, int64_t{3} * y.width).stride;
  return {view,
          view,
          view,
          Written::indices(sequences + 1),
          Written::indices(y.rows),
          y,
          heads,
          length,
          1 / std::sqrt(static_cast<float>(head_size)),
          text.has("causal"),
          !text.has("masked"),
          is_cross ? Written::indices(sequences + 1) : Operand{},
          is_cross ? length : 0,
          {.rate = text.has("dropout") ? kDropoutRate : 0}};
}

Operand cache_of(const Written& text) {
  return text.rows(int64_t{2} * text.sizes[0] * text.sizes[1] * text.sizes[2], text.sizes[3]);
}

// With beams, all are of one prompt.
CachedAttention cached_attention_of(const Written& text) {
  const Attention step = attention_of(text, 1);
  const Operand newest = text.has("cross") ? Operand{} : step.k;
  CachedAttention op{step.q,    newest, newest, step.visible, cache_of(text), step.y, {step.heads, text.sizes[1]},
                     step.scale};
  if (!text.has("beams")) return op;
  op.beams = op.y.rows;
  if (newest) op.owners = Written::indices(op.beams, op.shape.context);
  if (!newest) op.cache.rows /= op.beams;
  return op;
}

BeamStep beam_step_of(const Written& text) {
  const int prompts = text.sizes[0], beams = text.sizes[1], width = text.sizes[2];
  if (beams > BeamSettings::kMostBeams || width < 2)
    fail("expected at most {} beams, and a width of at least 2", BeamSettings::kMostBeams);
  const Operand each = Written::indices(int64_t{prompts} * beams),
                search = Written::fp32(prompts, BeamStep::search_width(beams));
  return {.scores = Written::fp32(each.rows, width),
          .search = search,
          .lengths = Written::indices(prompts, TextLengths::kColumns),
          .seeds = Written::indices(prompts),
          .end_tokens = Written::indices(1),
          .tokens = each,
          .positions = each,
          .parents = each,
          .verdicts = Written::indices(prompts, BeamStep::kVerdictColumns),
          .next = search,
          .settings = {.beams = beams, .candidates = 2 * beams, .draws = text.has("sample")}};
}

// The rules that checkpoints use most.
LogitRules logit_rules_of(const Written& text) {
  const int rows = text.sizes[0], width = text.sizes[1];
  const Operand texts = Written::indices(rows, text.sizes[2]);
  return {.logits = text.rows(rows, width),
          .texts = texts,
          .positions = Written::indices(rows),
          .prompts = texts,
          .lengths = Written::indices(rows, TextLengths::kColumns),
          .end_tokens = Written::indices(1),
          .y = Written::fp32(rows, width),
          .settings = {.repetition_penalty = 1.2F, .ngram = 3}};
}

Spans spans_of(const Written& text) {
  const int sequences = text.sizes[0];
  return {text.rows(int64_t{sequences} * text.sizes[1], Spans::kEnds), Written::indices(sequences + 1),
          Written::indices(sequences), matrix(DType::kI32, sequences, Spans::kEnds)};
}

Pool sequence_pool_of(const Written& text) {
  const int sequences = text.sizes[0];
  Pool op{.x = text.rows(int64_t{sequences} * text.sizes[1], text.sizes[2]), .starts = Written::indices(sequences + 1)};
  int count = 0;
  for (const auto& [name, mode] : kPoolingNames)
    if (text.has(name)) op.modes[count++] = mode;
  if (count == 0) op.modes[count++] = Pooling::kMean;
  op.ranks = Written::indices(op.x.rows);
  op.y = text.rows(sequences, int64_t{count} * op.x.width);
  return op;
}

struct Form : ShapeForm {
  Op (*build)(const Written&);
};

#define FUNCTIONS "gelu gelu_tanh relu silu tanh"

// clang-format off
const std::vector<Form>& forms() {
  static const std::vector<Form> all{
    {{"activation", "ROWSxWIDTH", FUNCTIONS " bias", {"128x3072+gelu+bias"}}, [](const Written& t) -> Op {
      const Operand rows = t.rows(t.sizes[0], t.sizes[1]);
      return Activation{rows, t.rows(1, rows.width, t.has("bias")), rows, t.function()};
    }},
    {{"add", "ROWSxWIDTH", "", {"128x768"}}, [](const Written& t) -> Op {
      const Operand rows = t.rows(t.sizes[0], t.sizes[1]);
      return Add{rows, rows, rows};
    }},
    {{"attention", "BATCHxSEQxHEADSxHEAD", "causal cross masked dropout", {"1x16x12x64", "1x128x12x64", "2x512x12x64+masked", "1x128x12x64+causal"}},
     [](const Written& t) -> Op { return attention_of(t, t.sizes[1]); }},
    {{"batch_norm", "IMAGESxCHANNELSxHEIGHTxWIDTH", "", {"64x32x26x26"}}, [](const Written& t) -> Op {
      const Operand rows = images(t, t.image()), vector = t.rows(1, t.sizes[1]);
      return BatchNorm{rows, vector, vector, vector, vector, rows, t.image(), kEpsilon};
    }},
    {{"beam_step", "BATCHxBEAMSxWIDTH", "sample", {"1x4x50264"}}, [](const Written& t) -> Op { return beam_step_of(t); }},
    {{"cache_write", "BATCHxCONTEXTxHEADSxHEAD", "", {"1x128x12x64"}}, [](const Written& t) -> Op {
      const Attention prompt = attention_of(t, t.sizes[1]);
      return CacheWrite{prompt.k, prompt.v, prompt.starts, cache_of(t), {prompt.heads, prompt.longest}, prompt.longest};
    }},
    {{"cached_attention", "BATCHxCONTEXTxHEADSxHEAD", "cross beams", {"1x128x12x64", "1x1024x12x64"}},
     [](const Written& t) -> Op { return cached_attention_of(t); }},
    {{"choose", "ROWSxWIDTH", "sample", {"1x50257"}}, [](const Written& t) -> Op {
      const Operand each = Written::indices(t.sizes[0]);
      return Choose{t.rows(t.sizes[0], t.sizes[1]), each, each, each, {.temperature = t.has("sample") ? 1.F : 0.F}};
    }},
    {{"conv", "IMAGESxCHANNELSxHEIGHTxWIDTHxFILTERSxSIDE", FUNCTIONS " padded", {"64x1x28x28x32x3+relu", "64x32x26x26x64x3+relu"}},
     [](const Written& t) -> Op { return conv_of(t, t.image(), t.sizes[4], t.sizes[5], t.function()); }},
    {{"conv_block", "IMAGESxHEIGHTxWIDTH", "", {"64x28x28"}}, [](const Written& t) -> Op {
      const Conv first = conv_of(t, {1, t.sizes[1], t.sizes[2]}, 32, 3, Function::kRelu);
      const Conv second = conv_of(t, first.output(), 64, 3, Function::kRelu);
      return ConvBlock{first, second, pool_of(t, second.output())};
    }},
    {{"dropout", "ROWSxWIDTH", "", {"128x768"}}, [](const Written& t) -> Op {
      const Operand rows = t.rows(t.sizes[0], t.sizes[1]);
      return Dropout{rows, rows, {.rate = kDropoutRate}};
    }},
    {{"embedding", "ROWSxWIDTHxENTRIES", "norm", {"128x768x512+norm"}}, [](const Written& t) -> Op {
      const Operand vector = t.rows(1, t.sizes[1], t.has("norm"));
      return Embedding{{{{Written::indices(t.sizes[0]), t.weight(t.sizes[2], t.sizes[1])}}}, vector, vector, t.rows(t.sizes[0], t.sizes[1]), kEpsilon};
    }},
    {{"extend", "BATCHxBEAMSxCONTEXT", "", {"1x4x128"}}, [](const Written& t) -> Op {
      const Operand each = Written::indices(int64_t{t.sizes[0]} * t.sizes[1]), table = Written::indices(each.rows, t.sizes[2]);
      return Extend{table, each, each, each, table, t.sizes[1]};
    }},
    {{"gather", "ROWSxWIDTH", "", {"8x768"}}, [](const Written& t) -> Op {
      const Operand rows = t.rows(t.sizes[0], t.sizes[1]);
      return Gather{rows, Written::indices(rows.rows), rows};
    }},
    {{"layer_norm", "ROWSxWIDTH", "residual", {"128x768+residual"}},
     [](const Written& t) -> Op { return norm_of(t, t.has("residual")); }},
    {{"linear", "ROWSxDEPTHxWIDTH", FUNCTIONS " residual no_bias", {"1x3072x768+residual", "16x768x2304", "128x768x3072+gelu"}},
     [](const Written& t) -> Op { return linear_of(t); }},
    {{"linear_norm", "ROWSxDEPTHxWIDTH", FUNCTIONS " add residual no_bias", {"16x768x768+add", "128x3072x768+add"}}, [](const Written& t) -> Op {
      const Linear linear = linear_of(t);
      const Operand vector = t.rows(1, linear.y.width);
      return LinearNorm{linear, {linear.y, t.has("add") ? linear.y : Operand{}, vector, vector, linear.y, kEpsilon}};
    }},
    {{"linear_softmax", "ROWSxDEPTHxWIDTH", "log", {"64x128x10+log"}},
     [](const Written& t) -> Op { return LinearSoftmax{linear_of(t), softmax_of(t, t.sizes[2])}; }},
    {{"logit_filter", "ROWSxWIDTH", "", {"1x50257"}}, [](const Written& t) -> Op {
      return LogitFilter{t.rows(t.sizes[0], t.sizes[1]), Written::fp32(t.sizes[0], t.sizes[1]), {.top_k = 50, .min_p = 0.05F}};
    }},
    {{"logit_rules", "ROWSxWIDTHxCONTEXT", "", {"4x50264x128"}}, [](const Written& t) -> Op { return logit_rules_of(t); }},
    {{"loss", "ROWSxWIDTH", "", {"16x30522"}}, [](const Written& t) -> Op {
      return Loss{t.rows(t.sizes[0], t.sizes[1]), Written::indices(t.sizes[0]), matrix(DType::kF32, 1, 1)};
    }},
    {{"max_pool", "IMAGESxCHANNELSxHEIGHTxWIDTH", "", {"64x64x24x24"}},
     [](const Written& t) -> Op { return pool_of(t, t.image()); }},
    {{"norm_linear", "ROWSxDEPTHxWIDTH", FUNCTIONS " add residual no_bias", {"1x768x2304", "16x768x3072+gelu+add"}},
     [](const Written& t) -> Op { return NormLinear{norm_of(t, t.has("add")), linear_of(t)}; }},
    {{"normalize", "ROWSxWIDTH", "", {"32x384"}}, [](const Written& t) -> Op {
      const Operand rows = t.rows(t.sizes[0], t.sizes[1]);
      return Normalize{rows, rows};
    }},
    {{"pool", "BATCHxSEQxWIDTH", "cls max mean mean_sqrt_len_tokens weightedmean lasttoken", {"32x128x384+mean"}},
     [](const Written& t) -> Op { return sequence_pool_of(t); }},
    {{"softmax", "ROWSxWIDTH", "log", {"64x10+log", "1x50257"}},
     [](const Written& t) -> Op { return softmax_of(t, t.sizes[1]); }},
    {{"span_loss", "BATCHxSEQ", "", {"8x128"}}, [](const Written& t) -> Op { return SpanLoss{spans_of(t), Written::fp32(1, 1)}; }},

    // A gradient's sizes are those of its forward op.
    {{"activation_gradient", "ROWSxWIDTH", FUNCTIONS, {"128x3072+gelu"}}, [](const Written& t) -> Op {
      const Operand rows = t.rows(t.sizes[0], t.sizes[1]);
      return ActivationGradient{rows, rows, rows, t.function()};
    }},
    {{"attention_gradient", "BATCHxSEQxHEADSxHEAD", "causal cross masked dropout", {"1x128x12x64", "1x128x12x64+causal+dropout"}}, [](const Written& t) -> Op {
      Attention forward = attention_of(t, t.sizes[1]);
      const Operand dy = std::exchange(forward.y, {});
      return AttentionGradient{forward, dy, forward.q, forward.k, forward.v};
    }},
    {{"batch_norm_gradient", "IMAGESxCHANNELSxHEIGHTxWIDTH", "", {"64x32x26x26"}}, [](const Written& t) -> Op {
      const Operand rows = images(t, t.image()), vector = t.rows(1, t.sizes[1]), sums = Written::fp32(1, t.sizes[1]);
      return BatchNormGradient{rows, rows, vector, vector, vector, rows, sums, sums, t.image(), kEpsilon};
    }},
    {{"bias_gradient", "ROWSxPIXELSxWIDTH", "", {"128x1x3072", "64x576x64"}}, [](const Written& t) -> Op {
      return BiasGradient{t.rows(t.sizes[0], int64_t{t.sizes[1]} * t.sizes[2]), Written::fp32(1, t.sizes[2])};
    }},
    {{"conv_weight_gradient", "IMAGESxCHANNELSxHEIGHTxWIDTHxFILTERSxSIDE", "padded", {"8x32x26x26x64x3"}}, [](const Written& t) -> Op {
      const Conv conv = conv_of(t, t.image(), t.sizes[4], t.sizes[5], Function::kIdentity);
      return ConvWeightGradient{conv.y, conv.x, Written::fp32(conv.filters, conv.weight.width), conv.input, conv.side, conv.padding};
    }},
    {{"layer_norm_gradient", "ROWSxWIDTH", "residual add", {"128x768+residual"}}, [](const Written& t) -> Op {
      const LayerNorm norm = norm_of(t, t.has("residual"));
      const Operand sums = Written::fp32(1, norm.x.width);
      return LayerNormGradient{norm.y, norm.x, norm.residual, norm.gamma, t.has("add") ? norm.x : Operand{}, norm.x, sums, sums, kEpsilon};
    }},
    {{"linear_input_gradient", "ROWSxDEPTHxWIDTH", "add", {"128x768x768+add"}}, [](const Written& t) -> Op {
      const Linear linear = linear_of(t);
      return LinearInputGradient{linear.y, linear.weight, t.has("add") ? linear.x : Operand{}, linear.x, t.allow_tf32};
    }},
    {{"linear_weight_gradient", "ROWSxDEPTHxWIDTH", "add", {"128x768x768"}}, [](const Written& t) -> Op {
      const Linear linear = linear_of(t);
      const Operand sums = Written::fp32(linear.y.width, linear.x.width);
      return LinearWeightGradient{linear.y, linear.x, t.has("add") ? sums : Operand{}, sums, t.allow_tf32};
    }},
    {{"loss_gradient", "ROWSxWIDTH", "", {"16x30522"}}, [](const Written& t) -> Op {
      const Operand rows = t.rows(t.sizes[0], t.sizes[1]);
      return LossGradient{rows, Written::indices(rows.rows), rows};
    }},
    {{"max_pool_gradient", "IMAGESxCHANNELSxHEIGHTxWIDTH", "", {"8x64x24x24"}}, [](const Written& t) -> Op {
      const MaxPool pool = pool_of(t, t.image());
      return MaxPoolGradient{pool.y, pool.x, pool.x, pool.input};
    }},
    {{"scatter_add", "ROWSxWIDTHxENTRIES", "add", {"128x768x512"}}, [](const Written& t) -> Op {
      const Operand table = Written::fp32(t.sizes[2], t.sizes[1]);
      return ScatterAdd{t.rows(t.sizes[0], t.sizes[1]), Written::indices(t.sizes[0]), t.has("add") ? table : Operand{}, table};
    }},
    {{"softmax_gradient", "ROWSxWIDTH", "log", {"64x10+log"}}, [](const Written& t) -> Op {
      const Softmax softmax = softmax_of(t, t.sizes[1]);
      return SoftmaxGradient{softmax.y, softmax.y, softmax.x, softmax.log};
    }},
    {{"span_loss_gradient", "BATCHxSEQ", "", {"8x128"}},
     [](const Written& t) -> Op { return SpanLossGradient{spans_of(t), spans_of(t).logits}; }},
  };
  return all;
}
// clang-format on

#undef FUNCTIONS

const Form& form_of(const Op& op) { return *std::ranges::find(forms(), name_of(op), &Form::op); }

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces(1);
  for (const char letter : text)
    separators.find(letter) == separators.npos ? pieces.back() += letter : pieces.emplace_back();
  return pieces;
}

void take_apart(std::string text, const ShapeForm& form, Written& written) {
  constexpr int kLargestSize = 1 << 20;  // Three of them multiply within 64 bits.
  std::erase(text, ' ');
  for (size_t at = 0; (at = text.find("×")) != text.npos;) text.replace(at, std::size("×") - 1, "x");
  text = lower_case(text);

  const std::vector<std::string> pieces = split(text, "+"), known = split(form.words, " ");
  for (const std::string& size : split(pieces.front(), "x*")) {
    int& value = written.sizes.emplace_back();
    if (std::from_chars(size.data(), size.data() + size.size(), value).ptr != size.data() + size.size() || value < 1 ||
        value > kLargestSize)
      fail("expected {}, each from 1 to {}", form.sizes, kLargestSize);
  }
  if (written.sizes.size() != split(form.sizes, "x").size()) fail("expected {}", form.sizes);
  for (const std::string& word : std::span(pieces).subspan(1)) {
    if (form.words.empty()) fail("expected nothing after {}", form.sizes);
    if (std::ranges::count(known, word) == 0) fail("after a +, expected one of: {}", fmt::join(known, ", "));
    written.words.insert(word);
  }
}

}  // namespace

const ShapeForm& shape_form(const Op& op) { return form_of(op); }

Op parse_shape(const Op& kind, std::string_view text, Precision precision, DeviceKind device) {
  Written written{.activations = device == DeviceKind::kCpu ? DType::kF32 : storage_type(precision),
                  .weights = storage_type(precision),
                  .allow_tf32 = precision == Precision::kTf32};
  const Form& form = form_of(kind);
  try {
    take_apart(std::string(text), form, written);
    return form.build(written);
  } catch (const Error& error) {
    fail("shape \"{}\" of {}: {}. An example is {}.", text, form.op, error.what(), form.usual.back());
  }
}

}  // namespace floorline
