#include "engine/runtime/start_state.h"

#include <algorithm>
#include <stdexcept>

namespace floorline {
namespace {

State::Slot slot_of(const Plan& plan, const Value& state) { return plan.graph.source<State>(state.id)->slot; }

void write_phrase(const Ids& phrase, const Operand& table, int row) {
  std::ranges::copy(phrase, std::fill_n(table.row<int32_t>(row), table.width - phrase.size(), LogitRules::kNoToken));
}

std::vector<std::pair<Ids, float>> by_last_token(const std::map<Ids, float>& biases) {
  std::vector<std::pair<Ids, float>> sorted(biases.begin(), biases.end());
  std::ranges::stable_sort(sorted, {}, [](const auto& entry) { return entry.first.back(); });
  return sorted;
}

// Only the first beam counts at first, or they would all choose alike.
void write_new_search(float* search, int beams) {
  std::fill(search + BeamStep::kSums + 1, search + BeamStep::search_width(beams), BeamStep::kUnused);
}

// The slots that hold the settings' lists.
bool write_list(State::Slot slot, const Decoding& decoding, const Operand& state) {
  const auto write_ids = [&](const Ids& ids) { return std::ranges::copy(ids, state.row<int32_t>(0)), true; };
  switch (slot) {
    case State::kEndTokens: return write_ids(decoding.end_tokens);
    case State::kForcedLast: return write_ids(decoding.forced_last);
    case State::kSuppressed: return write_ids(decoding.suppressed);
    case State::kSuppressedFirst: return write_ids(decoding.suppressed_first);
    case State::kBanned:
      for (int row = 0; row < state.rows; ++row) write_phrase(decoding.banned[row], state, row);
      return true;
    case State::kBiased:
      for (int row = 0; const auto& [phrase, bias] : by_last_token(decoding.biases)) write_phrase(phrase, state, row++);
      return true;
    case State::kBiases:
      for (int row = 0; const auto& [phrase, bias] : by_last_token(decoding.biases)) *state.row<float>(row++) = bias;
      return true;
    default: return false;
  }
}

// Those that have a row for each prompt, or for each beam.
void write_row(State::Slot slot, const StartState& start, int beams, const Operand& state, int row) {
  const auto number = static_cast<int32_t>(row % start.prompts.size());
  const Ids& prompt = start.prompts[number];
  const TextLengths& lengths = start.lengths[number];
  int32_t* const values = state.row<int32_t>(row);
  switch (slot) {
    case State::kChosen: *values = start.start_id.value_or(0); break;
    case State::kPositions: *values = lengths.first - 1; break;
    case State::kSeeds: *values = static_cast<int32_t>(start.first_seed + number); break;
    case State::kEncoderEnds: *values = lengths.prompt - 1; break;
    case State::kLengths: std::ranges::copy(lengths.columns(), values); break;
    case State::kPrompts: std::ranges::copy(prompt, values); break;
    case State::kTexts: std::ranges::copy(start.start_id ? Ids{*start.start_id} : prompt, values); break;
    // With no encoder, a prompt is cached once, in its first beam's part.
    case State::kOwners: std::fill_n(values, state.width, start.start_id ? row : number); break;
    case State::kSearch: write_new_search(state.row<float>(row), beams); break;
    default: break;  // A pass writes it before any reads it.
  }
}

}  // namespace

void StartState::write(const Plan& plan, std::byte* copy) const {
  std::fill_n(copy, start_state_bytes(plan), std::byte{0});
  for (Value state : plan.placement.state) {
    const State::Slot slot = slot_of(plan, state);
    if (slot == State::kCache) break;
    state.data = copy + plan.placement.offsets[state.id];
    if (write_list(slot, plan.key.decoding, state)) continue;
    for (int row = 0; row < state.rows; ++row) write_row(slot, *this, plan.key.capacity.beams, state, row);
  }
}

size_t start_state_bytes(const Plan& plan) {
  for (const Value& state : plan.placement.state)
    if (slot_of(plan, state) == State::kCache) return plan.placement.offsets[state.id];
  return plan.placement.state_bytes;
}

Operand state_in(const Plan& plan, State::Slot slot, std::byte* memory) {
  for (Value state : plan.placement.state) {
    state.data = memory + plan.placement.offsets[state.id];
    if (slot_of(plan, state) == slot) return state;
  }
  throw std::logic_error("a plan lacks a part of the state");
}

}  // namespace floorline
