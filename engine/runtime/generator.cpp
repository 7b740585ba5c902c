#include "engine/runtime/generator.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "engine/runtime/beam_record.h"
#include "engine/runtime/start_state.h"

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

// A prompt's masked tokens are dropped. In transformers those between its real ones take room in a sliding window, so
// the two would differ once the text outgrows it.
void check_gaps(const Batch& batch, std::span<const TextLengths> lengths, const Network& network) {
  const Tensor* mask = find_tensor(batch, "attention_mask");
  if (!mask || !network.window) return;
  const int64_t length = mask->shape()[1];
  for (int64_t row = 0; row < mask->shape()[0]; ++row) {
    int64_t first = row * length, last = first + length - 1, gaps = 0;
    while (mask->real(first) == 0) ++first;
    while (mask->real(last) == 0) --last;
    for (int64_t i = first; i < last; ++i) gaps += mask->real(i) == 0;
    if (gaps > 0 && last - first + lengths[row].new_tokens() > *network.window)
      fail(
          "attention_mask: row {} has masked tokens between real ones, which generating cannot honour past this "
          "model's sliding window of {}. Remove them from the prompt, or move them to its start.",
          row, *network.window);
  }
}

}  // namespace

GeneratorOptions generator_options(const Config& file, const Network& network, const GenerationChoices& choices) {
  check_can_generate(1, choices.max_new_tokens.value_or(0), network);
  GenerationConfig config = read_generation_config(file, network, choices);
  return {.max_new_tokens = config.max_new_tokens, .sampling = config.sampling, .rules = std::move(config.rules)};
}

int context_for(int longest_prompt, int new_tokens, const Network& network) {
  return network.decoder ? new_tokens : longest_prompt + new_tokens - 1;
}

std::array<AttendedPairs, 2> generation_pairs(const BatchLayout& layout, int64_t prompts, int beams, int steps) {
  const double rows = 1.0 * beams * prompts, prompted = 1.0 * beams * layout.real_tokens(), added = rows * steps / 2;
  return {{{layout.attended_pairs().own, rows, prompted}, {prompted + added, rows + added, prompted}}};
}

std::array<PlanKey, 2> generation_keys(Capacity prompts, int context, const Sampling& sampling,
                                       const Decoding& decoding) {
  const int beams = decoding.search.beams;
  if (int64_t{prompts.sequences} * beams > kMaxBatchTokens)
    fail(ErrorKind::kTooLarge, "prompts x beams: expected at most {}, found {} x {}. Use a smaller batch.",
         kMaxBatchTokens, prompts.sequences, beams);
  prompts.context = context;
  prompts.beams = beams;
  Capacity step{.sequences = prompts.sequences,
                .tokens = prompts.sequences * beams,
                .longest = 1,
                .context = context,
                .beams = beams};
  if (prompts.decoder.tokens > 0) {
    prompts.decoder = step.decoder = step.side(false);
    step.longest = prompts.longest;  // The encoder's cache keeps its size.
  }
  return {{{.capacity = prompts, .stage = Stage::kPrefill, .sampling = sampling, .decoding = decoding},
           {.capacity = step, .stage = Stage::kDecode, .sampling = sampling, .decoding = decoding}}};
}

Generator::Generator(std::shared_ptr<const Model> model, const GeneratorOptions& options)
    : Runner(std::move(model), options.launch),
      options_(options),
      next_seed_(options.seed),
      arrivals_(stream().make_timeline(kMostPassesQueued)) {
  check_can_generate(1, 0, this->model().network());
}

void Generator::load(const Batch& batch) {
  check_batch(batch, model().network());
  if (has_labels(batch)) fail("labels: generating has no loss. Leave out the labels or --max-new-tokens.");
  for (const std::string_view name : {"decoder_input_ids", "decoder_attention_mask"})
    if (batch.contains(name))
      fail("{}: generating starts the decoder from its start token. Leave it out, or --max-new-tokens.", name);
  const Tensor& ids = *find_tensor(batch, "input_ids");
  prompts_ = unmasked_rows(batch, [&](int64_t i) { return ids.integer(i); });
  lengths_.clear();
  for (const Ids& prompt : prompts_)
    lengths_.push_back(lengths_for(std::ssize(prompt), options_.max_new_tokens, options_.rules, model().network()));
  check_gaps(batch, lengths_, model().network());

  batch_ = {{"input_ids", padded_on_the_right(prompts_)},
            {"attention_mask", padded_on_the_right(unmasked_rows(batch, [](int64_t) { return 1; }))}};
  if (model().network().decoder)
    batch_.emplace("position_ids",
                   padded_on_the_right(unmasked_rows(batch, [&](int64_t i) { return i % ids.shape()[1]; })));
  layout_.arrange(batch_, model().network(), Padding::kSkip, options_.round_capacity);
  bind_phases();

  const Plan& first = phases_.front().plan();
  reserve_pinned(start_state_, start_state_bytes(first));
  StartState{prompts_, lengths_, start_id(), next_seed_}.write(first, start_state_.buffer.get());
  next_seed_ += prompts_.size();
  const Operand last = state_in(first, first.key.decoding.searches() ? State::kVerdicts : State::kChosen, arena());
  report_bytes_ = reinterpret_cast<std::byte*>(last.row<int32_t>(last.rows)) - arena();
  reserve_pinned(reports_, kMostPassesQueued * report_bytes_);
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

std::optional<int32_t> Generator::start_id() const {
  const std::optional<DecoderFormat>& decoder = model().network().decoder;
  return decoder ? std::optional(options_.rules.start_id.value_or(decoder->start_id)) : std::nullopt;
}

void Generator::bind_phases() {
  most_steps_ = std::ranges::max(lengths_, {}, &TextLengths::new_tokens).new_tokens();
  int context = std::ranges::max(lengths_, {}, &TextLengths::last).last - 1;
  if (options_.round_capacity)
    context = std::min<int>(std::bit_ceil<unsigned>(context), model().network().positions.value);

  Decoding decoding = options_.rules.decoding;
  decoding.holds_positions = std::ranges::max(lengths_, {}, &TextLengths::first).first + most_steps_ - 1 > context;
  const auto [prefill, decode] = generation_keys(layout_.capacity(), context, options_.sampling, decoding);

  if (most_steps_ > 1) bind(decode);  // So that the memory grows no more once the first phase is bound.
  BoundPlan* const first = &bind(prefill);
  BoundPlan* const second = most_steps_ > 1 ? &bind(decode) : nullptr;
  phases_.push_back({.bound = first});
  if (second) phases_.push_back({.bound = second});
  set_passes(most_steps_);
}

void Generator::set_passes(int steps) {
  const auto [prefill, decode] =
      generation_pairs(layout_, std::ssize(prompts_), options_.rules.decoding.search.beams, steps);
  phases_.front().attended_pairs = prefill;
  if (steps == 1) return phases_.resize(1);
  phases_.back().passes = steps - 1;
  phases_.back().attended_pairs = decode;
}

void Generator::keep_needed_passes() { set_passes(most_steps_ = needed_steps_); }

void Generator::rewind() {
  queue_inputs(batch_, *phases_.front().bound);  // Decoding has used their memory for its own tensors.
  stream().upload(arena(), start_state_.buffer.get(), start_state_bytes(phases_.front().plan()));
  stream().synchronize();
}

void Generator::copy_out() {
  stream().download(report_of(0), arena(), report_bytes_);
  stream().synchronize();
}

std::vector<Ids> Generator::generate(const OnToken& on_token, const Watch& watch) {
  return options_.rules.decoding.searches() ? search_with_beams(on_token, watch)
                                            : choose_token_by_token(on_token, watch);
}

std::vector<Ids> Generator::choose_token_by_token(const OnToken& on_token, const Watch& watch) {
  std::vector<Ids> continuations(prompts_.size());
  const auto has_ended = [&](int i) {
    const Ids& ids = continuations[i];
    return std::ssize(ids) == lengths_[i].new_tokens() ||
           (options_.stops_at_end && !ids.empty() &&
            std::ranges::count(options_.rules.decoding.end_tokens, ids.back()) > 0);
  };
  take_steps(watch, [&](int step) {
    const Operand tokens = reported(State::kChosen, step);
    bool goes_on = false;
    for (int i = 0; i < tokens.rows; ++i) {
      if (has_ended(i)) continue;
      continuations[i].push_back(tokens.index(i));
      if (on_token) on_token(i, tokens.index(i));
      goes_on |= !has_ended(i);
    }
    return goes_on;
  });
  return continuations;
}

std::vector<Ids> Generator::search_with_beams(const OnToken& on_token, const Watch& watch) {
  const auto prompts = static_cast<int>(prompts_.size());
  std::vector<Ids> continuations(prompts);
  std::vector<bool> is_open(prompts, true);
  BeamRecord record(prompts, options_.rules.decoding.search.beams, most_steps_);
  take_steps(watch, [&](int step) {
    if (watch.poll) (*watch.poll)();
    const Operand verdicts = reported(State::kVerdicts, step);
    record.add_step(reported(State::kChosen, step), reported(State::kParents, step), verdicts);
    for (int i = 0; i < prompts; ++i) {
      if (!is_open[i] || !verdicts.row<int32_t>(i)[BeamStep::kIsOver]) continue;
      is_open[i] = false;
      continuations[i] = record.best_text(i);
      for (const int32_t id : continuations[i])
        if (on_token) on_token(i, id);
    }
    return std::count(is_open.begin(), is_open.end(), true) > 0;
  });
  return continuations;
}

void Generator::take_steps(const Watch& watch, const std::function<bool(int step)>& goes_on_after) {
  // Without a graph the host takes longer to queue a pass than a GPU does to run it, so tokens would only come later.
  const int ahead = launch() == Launch::kGraph ? kMostPassesQueued : 1;
  rewind();
  int step = 0, queued = 0;
  try {
    for (bool goes_on = true; goes_on && step < most_steps_; ++step) {
      while (queued < std::min(step + ahead, most_steps_)) queue_step(queued++, watch);
      arrivals_->wait_for(step % kMostPassesQueued);
      goes_on = goes_on_after(step);
    }
  } catch (...) {
    stream().synchronize();  // What is queued writes to memory that the caller may now free.
    throw;
  }
  needed_steps_ = step;
  if (queued > step) finish_spare_pass();
}

void Generator::queue_step(int step, const Watch& watch) {
  queue_pass(phase_of(step), watch);
  stream().download(report_of(step), arena(), report_bytes_);
  arrivals_->mark(step % kMostPassesQueued);
}

// Callers check the last outputs for overflow, and a pass that no text needed must not fail that check.
void Generator::finish_spare_pass() {
  fetch();
  if (!find_non_finite(plan().graph.outputs.front())) return;
  rewind();
  for (int step = 0; step < needed_steps_; ++step) queue_pass(phase_of(step));
  stream().synchronize();
}

Operand Generator::reported(State::Slot slot, int step) const {
  return state_in(phases_.front().plan(), slot, report_of(step));
}

}  // namespace floorline
