#include "engine/passes/size.h"

#include <climits>

#include "base/error.h"
#include "kernels/contract/concept.h"

namespace floorline {
namespace {

int context_of(const State& cache, const Capacity& capacity) {
  return cache.of_encoder ? capacity.longest : capacity.context;
}

int sequences_in(const State& cache, const Capacity& capacity) {
  return capacity.sequences * (cache.of_encoder ? 1 : capacity.beams);
}

// The weight whose shape a tensor has, if it is one or the gradient of one.
const Weight* weight_behind(const Graph& graph, int id) {
  const Computed* computed = graph.source<Computed>(graph.owner(id));
  return graph.source<Weight>(computed ? computed->gradient_of.value_or(id) : id);
}

int count_rows(const Graph& graph, int id, const Capacity& capacity) {
  if (const Weight* weight = weight_behind(graph, id)) return weight->rows();
  const State* state = graph.source<State>(id);
  if (state && state->entries > 0) return state->entries;
  if (state && state->slot == State::kCache) {
    const int64_t rows = KvCacheShape{state->heads, context_of(*state, capacity)}.rows(sequences_in(*state, capacity));
    if (rows > INT_MAX) fail("the KV cache of {} sequences is too large. Use a smaller batch.", capacity.sequences);
    return static_cast<int>(rows);
  }
  switch (graph.tensors[graph.owner(id)].rows) {
    case Rows::kTokens: return capacity.tokens;
    case Rows::kDecoderTokens: return capacity.decoder.tokens;
    case Rows::kSequences: return capacity.sequences;
    case Rows::kBeams: return capacity.sequences * capacity.beams;
    case Rows::kSequenceBounds: return capacity.sequences + 1;
    case Rows::kOne: break;
  }
  return 1;
}

bool is_weight_matrix(const TensorSpec& tensor) {
  const auto* weight = std::get_if<Weight>(&tensor.source);
  return weight && weight->is_matrix();
}

DType type_of(const TensorSpec& tensor, Precision precision, DeviceKind device) {
  if (tensor.element == Element::kIndex) return DType::kI32;
  if (tensor.element == Element::kFp32) return DType::kF32;
  return device == DeviceKind::kCuda || is_weight_matrix(tensor) ? storage_type(precision) : DType::kF32;
}

PlanSizes plan_sizes(const Graph& graph, const Capacity& capacity) {
  return {.longest = [&](const Operand& tokens) { return capacity.side(graph.is_of_decoder(tokens)).longest; },
          .is_dense = [&](const Operand& tokens) { return capacity.side(graph.is_of_decoder(tokens)).is_dense; },
          .context = [&](const Operand& cache) { return context_of(*graph.source<State>(cache.id), capacity); }};
}

}  // namespace

void assign_sizes(Graph& graph, const Capacity& capacity, Precision precision, DeviceKind device) {
  const auto assign = [&](Operand& operand) {
    const int id = operand.id;
    const TensorSpec& owner = graph.tensors[graph.owner(id)];
    operand = matrix(type_of(owner, precision, device), count_rows(graph, id, capacity), owner.width);
    operand.id = id;
    operand.width = graph.tensors[id].width;
  };
  const PlanSizes sizes = plan_sizes(graph, capacity);
  for (Node& node : graph.nodes) {
    for (Operand* operand : operands(node.op)) assign(*operand);
    for_each_part(node.op, [&]<typename Typed>(Typed& op) {
      if constexpr (FitsToPlan<Typed>) op.fit(sizes);
      if constexpr (MayUseTf32<Typed>) op.allow_tf32 = precision == Precision::kTf32;
      if constexpr (MayUseBf16<Typed>) op.allow_bf16 = precision == Precision::kBf16;
    });
  }
  for (Output& output : graph.outputs) assign(output.value);
  for (WeightGradient& gradient : graph.gradients) assign(gradient.value);
}

Shape shape_of(const Graph& graph, int id, const Capacity& capacity) {
  const TensorSpec& tensor = graph.tensors[id];
  if (const Weight* weight = weight_behind(graph, id)) return weight->shape;
  if (tensor.image) return {capacity.sequences, tensor.image->channels, tensor.image->height, tensor.image->width};
  if (tensor.rows == Rows::kOne) return {};
  if (const State* state = graph.source<State>(id); state && state->slot == State::kCache)
    return {sequences_in(*state, capacity), state->heads, 2, context_of(*state, capacity), tensor.width};

  const TokenCount side = capacity.side(tensor.rows == Rows::kDecoderTokens);
  const bool is_rectangle = are_tokens(tensor.rows) && side.tokens == int64_t{capacity.sequences} * side.longest;
  Shape shape = is_rectangle ? Shape{capacity.sequences, side.longest} : Shape{count_rows(graph, id, capacity)};
  if (tensor.element != Element::kIndex) shape.push_back(tensor.width);
  return shape;
}

size_t allocated_bytes(const Graph& graph, const Operand& operand) {
  const Weight* weight = weight_behind(graph, operand.id);
  const size_t rows = weight && weight->is_matrix() ? round_up(operand.rows, kRowMultiple) : operand.rows;
  return round_up(rows * operand.stride * size_of(operand.dtype), kBufferAlignment);
}

}  // namespace floorline
