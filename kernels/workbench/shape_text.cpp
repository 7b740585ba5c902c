#include "kernels/workbench/shape_text.h"

#include <fmt/ranges.h>

namespace floorline {
namespace {

std::string sizes(std::initializer_list<int> all) { return fmt::to_string(fmt::join(all, "x")); }
std::string sizes(const Operand& operand) { return sizes({operand.rows, operand.width}); }
std::string sizes(const Operand& x, const Image& image) {
  return sizes({x.rows, image.channels, image.height, image.width});
}
std::string word(std::string_view name, bool present) { return present ? '+' + std::string(name) : ""; }
std::string word(Function function) { return word(name_of(function), function != Function::kIdentity); }

std::string text_of(const Activation& op) { return sizes(op.y) + word(op.function) + word("bias", bool(op.bias)); }
std::string text_of(const Add& op) { return sizes(op.y); }
std::string text_of(const BatchNorm& op) { return sizes(op.x, op.image); }
std::string text_of(const Choose& op) { return sizes(op.logits) + word("sample", !op.sampling.is_greedy()); }
std::string text_of(const ConvBlock& op) {
  return sizes({op.first.x.rows, op.first.input.height, op.first.input.width});
}
std::string text_of(const Extend& op) { return sizes({op.prompts(), op.beams, op.y.width}); }
std::string text_of(const LogitFilter& op) { return sizes(op.y); }
std::string text_of(const LogitRules& op) { return sizes({op.y.rows, op.y.width, op.texts.width}); }
std::string text_of(const Gather& op) { return sizes(op.y); }
std::string text_of(const LayerNorm& op) { return sizes(op.y) + word("residual", bool(op.residual)); }
std::string text_of(const Loss& op) { return sizes(op.logits); }
std::string text_of(const MaxPool& op) { return sizes(op.x, op.input); }
std::string text_of(const Softmax& op) { return sizes(op.y) + word("log", op.log); }

std::string text_of(const Attention& op) {
  return sizes({op.sequences(), op.longest, op.heads, op.head_size()}) + word("cross", bool(op.key_starts)) +
         word("causal", op.causal) + word("masked", !op.is_dense) + word("dropout", bool(op.noise));
}
std::string text_of(const BeamStep& op) {
  return sizes({op.prompts(), op.settings.beams, op.scores.width}) + word("sample", op.settings.draws);
}
std::string text_of(const CacheWrite& op) {
  return sizes({op.sequences(), op.longest, op.shape.heads, op.cache.width});
}
std::string text_of(const CachedAttention& op) {
  return sizes({op.y.rows, op.shape.context, op.shape.heads, op.head_size()}) + word("cross", !op.k) +
         word("beams", op.beams > 1);
}
std::string text_of(const Conv& op) {
  return sizes(op.x, op.input) + 'x' + sizes({op.filters, op.side}) + word(op.function) +
         word("padded", op.padding > 0);
}
std::string text_of(const Embedding& op) {
  return sizes({op.y.rows, op.y.width, op.lookups.front().table.rows}) + word("norm", bool(op.gamma));
}
std::string text_of(const Linear& op) {
  return sizes({op.x.rows, op.x.width, op.y.width}) + word(op.function) + word("residual", bool(op.residual)) +
         word("no_bias", !op.bias);
}
std::string text_of(const LinearNorm& op) { return text_of(op.linear) + word("add", bool(op.norm.residual)); }
std::string text_of(const LinearSoftmax& op) { return text_of(op.linear) + word("log", op.softmax.log); }
std::string text_of(const NormLinear& op) { return text_of(op.linear) + word("add", bool(op.norm.residual)); }

std::string text_of(const Normalize& op) { return sizes(op.y); }
std::string text_of(const Pool& op) {
  std::string text = sizes({op.y.rows, ceil_div(op.x.rows, op.y.rows), op.x.width});
  for (const Pooling mode : std::span(op.modes).first(op.mode_count()))
    text += word(name_in(kPoolingNames, mode), true);
  return text;
}

std::string text_of(const Dropout& op) { return sizes(op.y); }
std::string text_of(const Spans& spans) {
  return sizes({spans.labels.rows, ceil_div(spans.logits.rows, spans.labels.rows)});
}
std::string text_of(const SpanLoss& op) { return text_of(op.spans); }

std::string text_of(const ActivationGradient& op) { return sizes(op.x) + word(op.function); }
std::string text_of(const AttentionGradient& op) { return text_of(op.forward); }
std::string text_of(const BatchNormGradient& op) { return sizes(op.x, op.image); }
std::string text_of(const BiasGradient& op) { return sizes({op.dy.rows, op.pixels(), op.dbias.width}); }
std::string text_of(const LossGradient& op) { return sizes(op.logits); }
std::string text_of(const MaxPoolGradient& op) { return sizes(op.x, op.input); }
std::string text_of(const SoftmaxGradient& op) { return sizes(op.y) + word("log", op.log); }
std::string text_of(const SpanLossGradient& op) { return text_of(op.spans); }

std::string text_of(const ConvWeightGradient& op) {
  return sizes(op.x, op.input) + 'x' + sizes({op.dweight.rows, op.side}) + word("padded", op.padding > 0);
}
std::string text_of(const LayerNormGradient& op) {
  return sizes(op.x) + word("residual", bool(op.residual)) + word("add", bool(op.addend));
}
std::string text_of(const LinearInputGradient& op) {
  return sizes({op.dx.rows, op.dx.width, op.dy.width}) + word("add", bool(op.addend));
}
std::string text_of(const LinearWeightGradient& op) {
  return sizes({op.x.rows, op.x.width, op.dy.width}) + word("add", bool(op.addend));
}
std::string text_of(const ScatterAdd& op) {
  return sizes({op.x.rows, op.x.width, op.y.rows}) + word("add", bool(op.addend));
}

}  // namespace

std::string shape_key(const Op& op) {
  return fmt::format("{} {}{}", describe(op), shape_text(op), allows_tf32(op) ? "+tf32" : "");
}

std::string shape_text(const Op& op) {
  return std::visit([](const auto& typed) { return text_of(typed); }, op);
}

}  // namespace floorline
