#include "engine/passes/fuse.h"

#include <algorithm>
#include <utility>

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

void normalize_inside_rotary(Rewriter& rewriter, Node& node, Rotary rotary) {
  const RmsNorm* norm = rewriter.private_producer<RmsNorm>(rotary.x);
  if (!norm || norm->gamma.width != rotary.head_size()) return;
  node.scope = rewriter.absorb(node, rotary.x);
  node.op = Rotary{norm->x, rotary.cos_sin, norm->gamma, rotary.y, norm->epsilon};
}

void rotate_inside_attention(Rewriter& rewriter, Node& node, CachedAttention attention) {
  const Rotary* q = rewriter.private_producer<Rotary>(attention.q);
  const Rotary* k = attention.k ? rewriter.private_producer<Rotary>(attention.k) : nullptr;
  if (!q || !k || q->cos_sin.id != k->cos_sin.id || bool(q->gamma) != bool(k->gamma) || q->epsilon != k->epsilon)
    return;
  rewriter.absorb(node, std::exchange(attention.q, q->x));
  rewriter.absorb(node, std::exchange(attention.k, k->x));
  attention.cos_sin = q->cos_sin;
  attention.q_gamma = q->gamma;
  attention.k_gamma = k->gamma;
  attention.epsilon = q->epsilon;
  node.op = attention;
}

// Whether one GEMM can do the work of both, up to their functions.
bool are_siblings(const Linear* a, const Linear* b) {
  return a && b && a->x.id == b->x.id && bool(a->bias) == bool(b->bias) && !a->residual && !b->residual;
}

void gate_inside_linear(Rewriter& rewriter, Node& node, Multiply multiply) {
  const Linear *gate = rewriter.private_producer<Linear>(multiply.a),
               *up = rewriter.private_producer<Linear>(multiply.b);
  if (!are_siblings(gate, up) || up->function != Function::kIdentity) return;

  Graph& graph = rewriter.graph();
  const auto interleaved = [&](const Value& first, const Value& second) {
    if (!first) return Value{};
    return graph.add_weight(
        interleave(*graph.source<Weight>(first.id), *graph.source<Weight>(second.id), GatedLinear::kBand));
  };
  node.op = GatedLinear{gate->x, interleaved(gate->weight, up->weight), interleaved(gate->bias, up->bias), multiply.y,
                        gate->function};
  node.scope = common_scope(rewriter.absorb(node, multiply.a), rewriter.absorb(node, multiply.b));
}

// One GEMM as wide as the three. q, k and v become columns of its result, which attention or its rotation reads in
// place.
template <typename Attending>
void project_qkv_at_once(Rewriter& rewriter, Node&, Attending attention) {
  if (!attention.k) return;
  std::array values{attention.q, attention.k, attention.v};
  std::vector<const Linear*> parts;
  for (Value& value : values) {
    if (const Rotary* rotary = rewriter.attended_producer<Rotary>(value)) value = rotary->x;
    parts.push_back(rewriter.attended_producer<Linear>(value));
    if (!are_siblings(parts.front(), parts.back()) || parts.back()->function != Function::kIdentity) return;
  }

  Graph& graph = rewriter.graph();
  const auto stacked = [&](Operand Linear::* member) {
    const auto part = [&](int i) { return *graph.source<Weight>((parts[i]->*member).id); };
    return graph.add_weight(stack({part(0), part(1), part(2)}));
  };
  Linear fused = *parts.front();
  fused.weight = stacked(&Linear::weight);
  if (fused.bias) fused.bias = stacked(&Linear::bias);
  fused.y = graph.add_tensor(
      {.width = values[0].width + values[1].width + values[2].width, .rows = graph.tensors[values[0].id].rows});
  for (int first = 0; const Value& value : values) {
    graph.tensors[value.id].source = Slice{.parent = fused.y.id, .first = first};
    first += value.width;
  }

  Node& node = rewriter.producer(values[0]);
  node.op = fused;
  for (const Value& other : {values[1], values[2]}) node.scope = common_scope(node.scope, rewriter.absorb(node, other));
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
  Rewriter::sweep(graph, gate_inside_linear);
  Rewriter::sweep(graph, normalize_inside_rotary);
  Rewriter::sweep(graph, rotate_inside_attention);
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
