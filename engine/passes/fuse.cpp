#include "engine/passes/fuse.h"

#include <algorithm>

#include "engine/graph/scope_name.h"
#include "engine/passes/rewriter.h"

namespace floorline {
namespace {

int lookups_in(const Embedding& op) {
  return static_cast<int>(std::ranges::count_if(op.lookups, [](const auto& lookup) { return bool(lookup.table); }));
}

void sum_lookups(Rewriter& rewriter, Node& node, Add add) {
  const Embedding* a = rewriter.private_producer<Embedding>(add.a);
  const Embedding* b = rewriter.private_producer<Embedding>(add.b);
  if (!a || !b || lookups_in(*a) + lookups_in(*b) > Embedding::kMaxLookups) return;
  Embedding sum = *a;
  std::copy_n(b->lookups.begin(), lookups_in(*b), sum.lookups.begin() + lookups_in(*a));
  sum.y = add.y;
  node.op = sum;
  node.scope = common_scope(rewriter.absorb(node, add.a), rewriter.absorb(node, add.b));
}

void normalize_lookups(Rewriter& rewriter, Node& node, LayerNorm norm) {
  const Embedding* lookups = rewriter.private_producer<Embedding>(norm.x);
  if (!lookups || lookups->gamma) return;
  node.op = lookups->followed_by(norm);
  node.scope = rewriter.absorb(node, norm.x);
}

void add_inside_norm(Rewriter& rewriter, Node& node, LayerNorm norm) {
  const Add* add = rewriter.private_producer<Add>(norm.x);
  if (!add) return;
  rewriter.absorb(node, norm.x);
  norm.x = add->a;
  norm.residual = add->b;
  node.op = norm;
}

void add_inside_linear(Rewriter& rewriter, Node& node, Add add) {
  if (!rewriter.private_producer<Linear>(add.a)) std::swap(add.a, add.b);
  Linear* linear = rewriter.private_producer<Linear>(add.a);
  if (!linear || linear->residual) return;
  linear->residual = add.b;
  linear->y = add.y;
  node.op = *linear;
  node.scope = rewriter.absorb(node, add.a);
}

void shift_inside_linear(Rewriter& rewriter, Node& node, Activation shift) {
  Linear* linear = rewriter.private_producer<Linear>(shift.x);
  if (!shift.bias || !linear || linear->bias) return;
  linear->bias = shift.bias;
  linear->y = shift.y;
  node.op = *linear;
  node.scope = rewriter.absorb(node, shift.x);
}

template <typename Product>
void activate_inside(Rewriter& rewriter, Node& node, Activation activation) {
  Product* product = rewriter.private_producer<Product>(activation.x);
  if (!product || activation.bias || product->function != Function::kIdentity) return;
  product->function = activation.function;
  product->y = activation.y;
  node.op = *product;
  node.scope = rewriter.absorb(node, activation.x);
}

// One product three times as wide. q, k and v become columns of its result, which attention reads in place.
template <typename Attending>
void project_qkv_at_once(Rewriter& rewriter, Node&, Attending attention) {
  if (!attention.k) return;
  const Linear* q = rewriter.private_producer<Linear>(attention.q);
  const Linear* k = rewriter.private_producer<Linear>(attention.k);
  const Linear* v = rewriter.private_producer<Linear>(attention.v);
  const auto is_plain = [&](const Linear* op) {
    return op && op->x.id == q->x.id && op->bias && !op->residual && op->function == Function::kIdentity;
  };
  if (!is_plain(q) || !is_plain(k) || !is_plain(v)) return;

  Graph& graph = rewriter.graph();
  const auto stacked = [&](Operand Linear::* member) {
    const auto part = [&](const Linear* op) { return *graph.source<Weight>((op->*member).id); };
    return graph.add_weight(stack({part(q), part(k), part(v)}));
  };
  const int width = attention.q.width;
  Linear fused = *q;
  fused.weight = stacked(&Linear::weight);
  fused.bias = stacked(&Linear::bias);
  fused.y = graph.add_tensor({.width = 3 * width, .rows = graph.tensors[attention.q.id].rows});
  graph.tensors[attention.q.id].source = Slice{.parent = fused.y.id, .first = 0};
  graph.tensors[attention.k.id].source = Slice{.parent = fused.y.id, .first = width};
  graph.tensors[attention.v.id].source = Slice{.parent = fused.y.id, .first = 2 * width};

  Node& node = rewriter.producer(attention.q);
  node.op = fused;
  for (const Value& other : {attention.k, attention.v})
    node.scope = common_scope(node.scope, rewriter.absorb(node, other));
}

}  // namespace

void fuse(Graph& graph) {
  // The order matters: an addition goes to a norm if it can, and a linear layer's function comes after its residual.
  Rewriter::sweep(graph, sum_lookups);
  Rewriter::sweep(graph, normalize_lookups);
  Rewriter::sweep(graph, add_inside_norm);
  Rewriter::sweep(graph, add_inside_linear);
  Rewriter::sweep(graph, shift_inside_linear);
  Rewriter::sweep(graph, activate_inside<Linear>);
  Rewriter::sweep(graph, activate_inside<Conv>);
  Rewriter::sweep(graph, project_qkv_at_once<Attention>);
  Rewriter::sweep(graph, project_qkv_at_once<CachedAttention>);
}

void fuse_keeping_inputs(Graph& graph) {
  Rewriter::sweep(graph, sum_lookups);
  Rewriter::sweep(graph, add_inside_norm);
  Rewriter::sweep(graph, add_inside_linear);
  Rewriter::sweep(graph, shift_inside_linear);
  Rewriter::sweep(graph, project_qkv_at_once<Attention>);
}

}  // namespace floorline
