#include "engine/passes/differentiate.h"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

#include "base/error.h"

namespace floorline {
namespace {

// The filters under which a convolution of dy gives dx: channels and filters change places, and the window is turned.
Weight turned_filters(const Weight& filters, const Conv& op) {
  const int taps = op.side * op.side, channels = op.input.channels, count = op.filters;
  Weight turned = derive("turned " + filters.name, {channels, taps * count}, [=](const WeightSource& source) {
    const std::vector<float> from = filters.values(source);
    std::vector<float> to(from.size());
    for (int64_t i = 0; i < std::ssize(from); ++i)
      to[(i % channels * taps + taps - 1 - i / channels % taps) * count + i / channels / taps] = from[i];
    return to;
  });
  turned.is_trained = false;
  return turned;
}

Weight zeros(int width) {
  Weight weight =
      derive(fmt::format("{} zeros", width), {width}, [=](const WeightSource&) { return std::vector<float>(width); });
  weight.is_trained = false;
  return weight;
}

// Walks the nodes from last to first. By the time it reaches one, every reader of its result has added its share to
// that result's gradient.
class Differentiator {
 public:
  Differentiator(Graph& graph, bool fuses) : graph_(graph), fuses_(fuses), forward_(graph.nodes) {
    is_needed_.resize(graph.tensors.size());
    for (int id = 0; id < std::ssize(graph.tensors); ++id)
      if (const Weight* weight = graph.source<Weight>(id)) is_needed_[id] = weight->is_trained;
    for (const Node& node : forward_) {
      const int result = outputs(node.op).front().id;
      is_needed_[result] = std::ranges::any_of(inputs(node.op), [&](const Value& x) { return is_needed(x); });
      if (std::holds_alternative<Activation>(node.op)) activations_[result] = &node;
    }
  }

  void run(int loss) {
    for (auto node = forward_.rbegin(); node != forward_.rend(); ++node) {
      node_ = &*node;
      const int result = outputs(node->op).front().id;
      if (is_needed_[result] && (result == loss || gradients_.contains(result)))
        std::visit([&](const auto& op) { step_back(op, gradients_[result]); }, node->op);
    }
    for (const auto& [id, value] : gradients_)
      if (graph_.source<Weight>(id)) graph_.gradients.push_back({id, value});
  }

 private:
  bool is_needed(const Value& x) const { return x && is_needed_[graph_.owner(x.id)]; }

  Value shaped_like(const Value& x) {
    TensorSpec spec = graph_.tensors[x.id];
    if (graph_.source<Weight>(x.id))
      return graph_.add_tensor({.source = Computed{x.id}, .width = x.width, .element = Element::kFp32});
    spec.source = Computed{};
    return graph_.add_tensor(std::move(spec));
  }

  Value columns_of(const Value& whole, int first, int width) {
    TensorSpec spec = graph_.tensors[whole.id];
    spec.source = Slice{.parent = graph_.owner(whole.id), .first = first};
    spec.width = width;
    return graph_.add_tensor(std::move(spec));
  }

  void emit(const Op& op, const Node& of) {
    graph_.nodes.push_back({.op = op, .scope = of.scope, .range = of.range, .covers = of.covers, .is_backward = true});
  }
  void emit(const Op& op) { emit(op, *node_); }

  void add_share(const Value& x, const Value& share) {
    if (!is_needed(x)) return;
    const auto [entry, is_first] = gradients_.try_emplace(x.id, share);
    if (is_first) return;
    const Add sum{.a = entry->second, .b = share, .y = shaped_like(x)};
    emit(sum);
    entry->second = sum.y;
  }

  // Emits make(share), for an op that gives a share of x's gradient.
  template <typename Make>
  void emit_share(const Value& x, const Make& make) {
    if (!is_needed(x)) return;
    const Value share = shaped_like(x);
    emit(make(share));
    add_share(x, share);
  }

  // The same with make(addend, sum), for an op that can add. A weight's gradient is large, so that is done in place.
  template <typename Make>
  void emit_sum(const Value& x, const Make& make) {
    if (!is_needed(x)) return;
    const bool is_weight = graph_.source<Weight>(x.id);
    if (!gradients_.contains(x.id) || !(fuses_ || is_weight))
      return emit_share(x, [&](const Value& share) { return make(Value{}, share); });
    const Value addend = gradients_[x.id];
    emit(make(addend, gradients_[x.id] = is_weight ? columns_of(addend, 0, x.width) : shaped_like(x)));
  }

  // An activation's own gradient needs its input kept, from which its result is soon had.
  Value recall(const Value& x) {
    if (!fuses_ || !activations_.contains(x.id)) return x;
    Activation again = std::get<Activation>(activations_[x.id]->op);
    again.y = shaped_like(x);
    emit(again, *activations_[x.id]);
    return again.y;
  }

  void step_back(const Activation& op, Value dy) {
    if (op.bias) {  // A graph has one only in shift().
      emit_share(op.bias, [&](Value dbias) { return BiasGradient{dy, dbias}; });
      return add_share(op.x, dy);
    }
    emit_share(op.x, [&](Value dx) { return ActivationGradient::of(op, dy, dx); });
  }

  void step_back(const Add& op, Value dy) {
    add_share(op.a, dy);
    add_share(op.b, dy);
  }

  // Where q, k and v are the columns of one matrix, so are their gradients.
  void step_back(const Attention& op, Value dy) {
    if (op.group() > 1 || op.window > 0)
      fail("module \"{}\": attention with grouped heads or a window has no gradient.", node_->scope);
    std::map<int, Value> wholes;
    std::map<int, int> covered;
    std::vector<std::pair<Value, Value>> shares;
    const auto share_of = [&](const Value& x) {
      if (!graph_.source<Slice>(x.id)) return shares.emplace_back(x, shaped_like(x)).second;
      const auto [parent, first] = *graph_.source<Slice>(x.id);
      const Value whole{.id = parent, .width = graph_.tensors[parent].width};
      if (!wholes.contains(parent)) wholes[parent] = shares.emplace_back(whole, shaped_like(whole)).second;
      covered[parent] += x.width;
      return columns_of(wholes[parent], first, x.width);
    };
    AttentionGradient gradient{op, dy, share_of(op.q), share_of(op.k), share_of(op.v)};
    if (std::ranges::any_of(wholes, [&](const auto& entry) { return covered[entry.first] != entry.second.width; }))
      fail("module \"{}\": the backward pass needs q, k and v to be all the columns of their matrix.", node_->scope);
    gradient.forward.y = {};
    emit(gradient);
    for (const auto& [x, share] : shares) add_share(x, share);
  }

  void step_back(const BatchNorm& op, Value dy) {
    BatchNormGradient gradient = BatchNormGradient::of(op, dy, shaped_like(op.x));
    gradient.dgamma = shaped_like(op.gamma);
    gradient.dbeta = shaped_like(op.beta);
    emit(gradient);
    add_share(op.x, gradient.dx);
    add_share(op.gamma, gradient.dgamma);
    add_share(op.beta, gradient.dbeta);
  }

  void step_back(const Conv& op, Value dy) {
    emit_share(op.weight, [&](Value dweight) { return ConvWeightGradient::of(op, dy, dweight); });
    emit_share(op.bias, [&](Value dbias) { return BiasGradient{dy, dbias}; });
    emit_share(op.x, [&](Value dx) {
      if (op.padding >= op.side)
        fail("module \"{}\": the backward pass needs less padding than the window's side.", node_->scope);
      Conv transposed = op.transposed();
      transposed.x = dy;
      transposed.weight = graph_.add_weight(turned_filters(*graph_.source<Weight>(op.weight.id), op));
      transposed.bias = graph_.add_weight(zeros(op.input.channels));
      transposed.y = dx;
      return transposed;
    });
  }

  void step_back(const Dropout& op, Value dy) {
    emit_share(op.x, [&](Value dx) {
      Dropout same_mask = op;
      same_mask.x = dy;
      same_mask.y = dx;
      return same_mask;
    });
  }

  void step_back(const Embedding& op, Value dy) {
    for (const Embedding::Lookup& lookup : op.lookups)
      emit_sum(lookup.table, [&](Value addend, Value sum) { return ScatterAdd::of(lookup, dy, addend, sum); });
  }

  void step_back(const Gather& op, Value dy) {
    emit_sum(op.x, [&](Value addend, Value sum) { return ScatterAdd{dy, op.indices, addend, sum}; });
  }

  // With a residual, dx goes to both terms, so it can take in no earlier share of either.
  void step_back(const LayerNorm& op, Value dy) {
    const bool adds = fuses_ && !op.residual && gradients_.contains(op.x.id);
    const Value addend = adds ? gradients_.extract(op.x.id).mapped() : Value{};
    LayerNormGradient gradient = LayerNormGradient::of(op, dy, shaped_like(op.x));
    gradient.addend = addend;
    gradient.dgamma = shaped_like(op.gamma);
    gradient.dbeta = shaped_like(op.beta);
    emit(gradient);
    add_share(op.x, gradient.dx);
    add_share(op.residual, gradient.dx);
    add_share(op.gamma, gradient.dgamma);
    add_share(op.beta, gradient.dbeta);
  }

  void step_back(const Linear& op, Value dy) {
    add_share(op.residual, dy);
    emit_sum(op.weight, [&](Value addend, Value sum) { return LinearWeightGradient{dy, recall(op.x), addend, sum}; });
    emit_share(op.bias, [&](Value dbias) { return BiasGradient{dy, dbias}; });
    emit_sum(op.x, [&](Value addend, Value sum) { return LinearInputGradient{dy, op.weight, addend, sum}; });
  }

  void step_back(const Loss& op, Value) {
    emit_share(op.logits, [&](Value dlogits) { return LossGradient::of(op, dlogits); });
  }

  void step_back(const MaxPool& op, Value dy) {
    emit_share(op.x, [&](Value dx) { return MaxPoolGradient::of(op, dy, dx); });
  }

  void step_back(const Softmax& op, Value dy) {
    emit_share(op.x, [&](Value dx) { return SoftmaxGradient::of(op, dy, dx); });
  }

  void step_back(const SpanLoss& op, Value) {
    emit_share(op.spans.logits, [&](Value dlogits) { return SpanLossGradient{op.spans, dlogits}; });
  }

  template <typename Typed>
  void step_back(const Typed&, Value) {
    fail("module \"{}\": {} has no gradient, so there is no backward pass through it.", node_->scope, Typed::kName);
  }

  Graph& graph_;
  bool fuses_;
  const std::vector<Node> forward_;
  const Node* node_ = nullptr;
  std::vector<bool> is_needed_;             // By forward tensor: whether a trained weight leads to it.
  std::map<int, Value> gradients_;          // The sum of the shares so far.
  std::map<int, const Node*> activations_;  // By their results.
};

}  // namespace

void differentiate(Graph& graph, bool fuses) {
  const auto loss = std::ranges::find(graph.outputs, "loss", &Output::name);
  if (loss == graph.outputs.end()) throw std::logic_error("a graph without a loss has no gradient");
  Differentiator(graph, fuses).run(loss->value.id);
}

}  // namespace floorline
