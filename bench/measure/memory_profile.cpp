#include "bench/measure/memory_profile.h"

#include <algorithm>
#include <stdexcept>

namespace floorline {
namespace {

const char* name_of(Feed feed) {
  switch (feed) {
    case Feed::kEndTokens: return "end_tokens";
    case Feed::kSpans: return "answer_positions";
    case Feed::kIds: return "input_ids";
    case Feed::kTypeIds: return "token_type_ids";
    case Feed::kPositions: return "position_ids";
    case Feed::kVisible: return "attention_mask";
    case Feed::kRanks: return "pooling_ranks";
    case Feed::kStarts: return "sequence_starts";
    case Feed::kFirstTokens: return "first_tokens";
    case Feed::kLastTokens: return "last_tokens";
    case Feed::kLabels:
    case Feed::kNextLabels: return "labels";
    case Feed::kPixels: return "pixel_values";
  }
  throw std::logic_error("an input has no name");
}

DType type_of_result(const Graph& graph, const Lifetime& result) {
  const std::vector<Operand> written = outputs(graph.nodes[result.first_node].op);
  return std::ranges::find(written, result.id, [&](const Operand& output) { return graph.owner(output.id); })->dtype;
}

std::string name_of(const Input& input) {
  return std::string(input.of_decoder ? "decoder_" : "") + name_of(input.feed);
}

std::vector<LiveTensor> alive_during(const Plan& plan, size_t step) {
  std::vector<LiveTensor> tensors;
  for (const Lifetime& result : plan.placement.results)
    if (result.first_node <= step && step <= result.last_node)
      tensors.push_back({.name = plan.steps[result.first_node].name,
                         .shape = plan.shape_of(result.id),
                         .dtype = type_of_result(plan.graph, result),
                         .bytes = static_cast<int64_t>(result.bytes),
                         .last_reader = result.last_node < plan.steps.size() ? plan.steps[result.last_node].name : ""});
  for (const Value& input : plan.placement.inputs)
    tensors.push_back({.name = name_of(*plan.graph.source<Input>(input.id)),
                       .shape = plan.shape_of(input.id),
                       .dtype = input.dtype,
                       .bytes = static_cast<int64_t>(allocated_bytes(plan.graph, input))});
  std::ranges::stable_sort(tensors, std::greater(), &LiveTensor::bytes);
  return tensors;
}

}  // namespace

MemoryProfile profile_memory(const Plan& plan) {
  const std::vector<Node>& nodes = plan.graph.nodes;
  std::vector<ArenaUse> steps(nodes.size());
  for (const Lifetime& result : plan.placement.results) {
    steps[result.first_node].taken_bytes += result.bytes;
    if (result.last_node == steps.size()) {
      if (nodes[result.first_node].is_backward) steps[result.first_node].gradient_bytes += result.bytes;
      continue;
    }
    steps[result.last_node].freed_bytes += result.bytes;
    if (nodes[result.last_node].is_backward && !nodes[result.first_node].is_backward)
      steps[result.last_node].saved_bytes += result.bytes;
  }
  int64_t alive_bytes = plan.placement.input_bytes;
  for (ArenaUse& step : steps) {
    step.alive_bytes = alive_bytes + step.taken_bytes;
    alive_bytes = step.alive_bytes - step.freed_bytes;
  }
  const size_t peak_step = std::ranges::max_element(steps, {}, &ArenaUse::alive_bytes) - steps.begin();
  return {.steps = std::move(steps), .peak_step = peak_step, .at_peak = alive_during(plan, peak_step)};
}

}  // namespace floorline
