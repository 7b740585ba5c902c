#include "engine/runtime/generator.h"

#include <algorithm>
#include <bit>

#include "weights/error.h"

namespace floorline {
namespace {

// For each row, value_at(place in the batch) of the tokens that are not masked.
template <typename ValueAt>
std::vector<Ids> unmasked_rows(const Batch& batch, const ValueAt& value_at) {
  const Tensor& ids = *find_tensor(batch, "input_ids");
  const Tensor* mask = find_tensor(batch, "attention_mask");
  std::vector<Ids> rows(ids.shape()[0]);
  for (int64_t i = 0, size = ids.size(); i < size; ++i)
    if (!mask || mask->real(i) != 0) rows[i / ids.shape()[1]].push_back(static_cast<int32_t>(value_at(i)));
  return rows;
}

int longest_of(const std::vector<Ids>& rows) { return std::ssize(*std::ranges::max_element(rows, {}, &Ids::size)); }

Tensor padded_on_the_right(const std::vector<Ids>& rows) {
  const Shape shape{std::ssize(rows), longest_of(rows)};
  std::vector<int64_t> values(element_count(shape));
  for (int64_t row = 0; row < shape[0]; ++row) std::ranges::copy(rows[row], values.begin() + row * shape[1]);
  return {shape, values};
}

}  // namespace

void check_can_generate(int64_t prompt_length, int new_tokens, const Network& network) {
  if (!network.generates())
    fail(
        "only the heads causal-lm and seq2seq-lm generate text. Choose one with --head if the model has it, or leave "
        "out --max-new-tokens.");
  if (network.decoder && new_tokens > network.positions.value)
    fail("new tokens: expected at most {} ({}), found {}. Lower --max-new-tokens.", network.positions.value,
         network.positions.origin, new_tokens);
  if (!network.decoder && prompt_length > network.longest_prompt(new_tokens))
    fail(
        "prompt length + new tokens: expected at most {} ({}), found {} + {}. Shorten the prompt or lower "
        "--max-new-tokens.",
        network.positions.value, network.positions.origin, prompt_length, new_tokens);
}

int context_for(int longest_prompt, int new_tokens, const Network& network) {
  return network.decoder ? new_tokens : longest_prompt + new_tokens - 1;
}

std::array<PlanKey, 2> generation_keys(Capacity prompts, int context, const Sampling& sampling) {
  prompts.context = context;
  Capacity step{.sequences = prompts.sequences, .tokens = prompts.sequences, .longest = 1, .context = context};
  if (prompts.decoder.tokens > 0) {
    prompts.decoder = step.decoder = step.side(false);
    step.longest = prompts.longest;  // The encoder's cache keeps its size.
  }
  return {{{.capacity = prompts, .stage = Stage::kPrefill, .sampling = sampling},
           {.capacity = step, .stage = Stage::kDecode, .sampling = sampling}}};
}

Generator::Generator(std::shared_ptr<const Model> model, const GeneratorOptions& options)
    : Runner(std::move(model), options.launch),
      options_(options),
      next_seed_(options.seed),
      arrivals_(stream().make_timeline(kMostPassesQueued)) {
  check_can_generate(1, options.max_new_tokens, this->model().network());
}

void Generator::load(const Batch& batch) {
  check_batch(batch, model().network());
  if (has_labels(batch)) fail("labels: generating has no loss. Leave out the labels or --max-new-tokens.");
  for (const std::string_view name : {"decoder_input_ids", "decoder_attention_mask"})
    if (batch.contains(name))
      fail("{}: generating starts the decoder from its start token. Leave it out, or --max-new-tokens.", name);
  const Tensor& ids = *find_tensor(batch, "input_ids");
  prompts_ = unmasked_rows(batch, [&](int64_t i) { return ids.integer(i); });
  check_can_generate(longest_of(prompts_), options_.max_new_tokens, model().network());

  batch_ = {{"input_ids", padded_on_the_right(prompts_)},
            {"attention_mask", padded_on_the_right(unmasked_rows(batch, [](int64_t) { return 1; }))}};
  if (model().network().decoder)
    batch_.emplace("position_ids",
                   padded_on_the_right(unmasked_rows(batch, [&](int64_t i) { return i % ids.shape()[1]; })));
  layout_.arrange(batch_, model().network(), Padding::kSkip, options_.round_capacity);
  bind_phases();

  reserve_pinned(slots_, State::kCache * slot_bytes());
  reserve_pinned(chosen_, kMostPassesQueued * slot_bytes());
  const std::optional<DecoderFormat>& decoder = model().network().decoder;
  for (size_t i = 0; i < prompts_.size(); ++i) {
    const auto last = static_cast<int32_t>(prompts_[i].size()) - 1;
    on_host(State::kChosen)[i] = decoder ? decoder->start_id : 0;
    on_host(State::kPositions)[i] = decoder ? 0 : last;
    on_host(State::kSeeds)[i] = static_cast<int32_t>(next_seed_++);
    on_host(State::kEncoderEnds)[i] = last;
  }
  upload(State::kSeeds);
  if (decoder) upload(State::kEncoderEnds);
  rewind();
  // Capturing runs a pass, and a decoding pass needs the state that the prompts leave.
  for (const Phase& phase : phases_) {
    if (launch() != Launch::kGraph || phase.bound->is_captured()) continue;
    if (&phase != &phases_.front()) {
      rewind();
      queue_pass(phases_.front());
    }
    capture(phase);
  }
  stream().synchronize();
}

void Generator::bind_phases() {
  const int sequences = static_cast<int>(prompts_.size()), decoded = options_.max_new_tokens - 1;
  const Network& network = model().network();
  int context = context_for(longest_of(prompts_), options_.max_new_tokens, network);
  if (options_.round_capacity) context = std::min<int>(std::bit_ceil<unsigned>(context), network.positions.value);

  const auto [prefill, decode] = generation_keys(layout_.capacity(), context, options_.sampling);

  if (decoded > 0) bind(decode);  // So that the memory grows no more once the first phase is bound.
  BoundPlan* const first = &bind(prefill);
  BoundPlan* const second = decoded > 0 ? &bind(decode) : nullptr;
  const double prompted = layout_.real_tokens(), added = sequences * (decoded + 1) / 2.0;
  phases_.push_back({.bound = first, .attended_pairs = {layout_.attended_pairs().own, 1.0 * sequences, prompted}});
  if (second)
    phases_.push_back(
        {.bound = second, .passes = decoded, .attended_pairs = {prompted + added, sequences + added, prompted}});
}

void Generator::upload(State::Slot slot) { stream().upload(on_device(slot), on_host(slot), slot_bytes()); }

void Generator::rewind() {
  queue_inputs(batch_, *phases_.front().bound);  // Decoding has used their memory for its own tensors.
  upload(State::kPositions);
  if (model().network().decoder) upload(State::kChosen);
  stream().synchronize();
}

void Generator::copy_out() {
  stream().download(chosen_.buffer.get(), on_device(State::kChosen), slot_bytes());
  stream().synchronize();
}

std::vector<Ids> Generator::generate(const OnToken& on_token, const Watch& watch) {
  std::vector<Ids> continuations(prompts_.size());
  const auto has_ended = [&](const Ids& ids) {
    return options_.stops_at_end && !ids.empty() && ids.back() == model().network().end_id;
  };
  // Without a graph the host takes longer to queue a pass than a GPU does to run it, so tokens would only come later.
  const int ahead = launch() == Launch::kGraph ? kMostPassesQueued : 1;
  rewind();
  int step = 0, queued = 0;
  try {
    for (; step < options_.max_new_tokens && !std::ranges::all_of(continuations, has_ended); ++step) {
      while (queued < std::min(step + ahead, options_.max_new_tokens)) queue_step(queued++, watch);
      const std::span<const int32_t> tokens = wait_for_tokens(step);
      for (int i = 0; i < std::ssize(continuations); ++i) {
        if (has_ended(continuations[i])) continue;
        continuations[i].push_back(tokens[i]);
        if (on_token) on_token(i, tokens[i]);
      }
    }
  } catch (...) {
    stream().synchronize();  // What is queued writes to memory that the caller may now free.
    throw;
  }
  if (queued > step) finish_spare_pass(step);
  return continuations;
}

void Generator::queue_step(int step, const Watch& watch) {
  queue_pass(phase_of(step), watch);
  stream().download(tokens_of(step), on_device(State::kChosen), slot_bytes());
  arrivals_->mark(step % kMostPassesQueued);
}

std::span<const int32_t> Generator::wait_for_tokens(int step) {
  arrivals_->wait_for(step % kMostPassesQueued);
  return {tokens_of(step), prompts_.size()};
}

// Callers check the last outputs for overflow, and a pass that no text needed must not fail that check.
void Generator::finish_spare_pass(int needed_steps) {
  fetch();
  if (!find_non_finite(plan().graph.outputs.front())) return;
  rewind();
  for (int step = 0; step < needed_steps; ++step) queue_pass(phase_of(step));
  stream().synchronize();
}

int32_t* Generator::tokens_of(int step) const {
  return reinterpret_cast<int32_t*>(chosen_.buffer.get() + step % kMostPassesQueued * slot_bytes());
}

int32_t* Generator::on_host(State::Slot slot) const {
  return reinterpret_cast<int32_t*>(slots_.buffer.get() + slot * slot_bytes());
}

std::byte* Generator::on_device(State::Slot slot) const {
  const Plan& plan = phases_.front().plan();
  return address_of(plan, plan.placement.state.at(slot));
}

}  // namespace floorline
