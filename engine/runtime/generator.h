#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "engine/runtime/runner.h"

namespace floorline {

using Ids = std::vector<int32_t>;

inline constexpr int kDefaultNewTokens = 20;   // As in transformers.
inline constexpr size_t kPromptsPerBatch = 8;  // Each has a KV cache, which for GPT-2 takes up to 75 MB.
inline constexpr float kMaxTemperature = 1000;

// Greedy if none of them is given.
inline Sampling sampling_of(std::optional<float> temperature, std::optional<int> top_k, std::optional<float> top_p) {
  if (!temperature && !top_k && !top_p) return {};
  return {temperature.value_or(1), top_k.value_or(0), top_p.value_or(1)};
}

struct GeneratorOptions {
  int max_new_tokens = 1;
  Sampling sampling;
  int32_t seed = 0;  // The first prompt's. Each later one, in this batch or the next, has 1 more.
  Launch launch = Launch::kGraph;
  bool round_capacity = true;
  bool stops_at_end = true;  // Measurements go on past the token that ends a text.
};

// Continues prompts with a language model. One pass reads them and fills the KV cache, and then each pass takes
// one token for each. The positions and the choice stay on the device, so one CUDA graph serves every such pass.
//
// Where there is an encoder, the first pass runs it, and the decoder attends to its tokens through a second cache.
//
// Masked tokens are dropped from a prompt, so it continues as it would alone, however it was padded. In an encoder
// the rest keep their positions, as they do in transformers.
class Generator final : public Runner {
 public:
  using OnToken = std::function<void(int sequence, int32_t id)>;

  Generator(std::shared_ptr<const Model> model, const GeneratorOptions& options);

  void load(const Batch& batch) override;
  void rewind() override;
  void copy_in() override { rewind(); }
  void copy_out() override;  // The last tokens chosen.

  // The new tokens of each loaded prompt, up to and including the one that ends a text. Each is announced as it comes.
  // With CUDA graphs the next pass is queued by then, so that the GPU never waits for the host. So during `on_token`,
  // and after texts that end early, the outputs may be those of one pass later. If `on_token` throws, that pass ends
  // first.
  std::vector<Ids> generate(const OnToken& on_token = {}, const Watch& watch = {});

  void reseed(int32_t seed) { next_seed_ = seed; }  // For the next prompt that is loaded.
  const GeneratorOptions& options() const { return options_; }
  const std::vector<Ids>& prompts() const { return prompts_; }

 private:
  static constexpr int kMostPassesQueued = 2;  // One runs while the host deals with the other's tokens.

  void bind_phases();
  const Phase& phase_of(int step) const { return step == 0 ? phases_.front() : phases_.back(); }
  void queue_step(int step, const Watch& watch);
  std::span<const int32_t> wait_for_tokens(int step);
  void finish_spare_pass(int needed_steps);
  int32_t* tokens_of(int step) const;
  void upload(State::Slot slot);
  int32_t* on_host(State::Slot slot) const;
  std::byte* on_device(State::Slot slot) const;
  size_t slot_bytes() const { return prompts_.size() * sizeof(int32_t); }

  GeneratorOptions options_;
  uint32_t next_seed_;
  std::vector<Ids> prompts_;
  Batch batch_;                         // The prompts, padded on the right.
  Growing slots_;                       // Pinned copies of the state before the caches, as it is at the start.
  Growing chosen_;                      // Pinned, with room for the tokens of each pass that is queued.
  std::unique_ptr<Timeline> arrivals_;  // Of those tokens.
};

// The plans for reading the prompts, and for each step after that.
std::array<PlanKey, 2> generation_keys(Capacity prompts, int context, const Sampling& sampling);

int context_for(int longest_prompt, int new_tokens, const Network& network);  // The positions that the KV cache needs.

// Throws if the model cannot generate, or has too few positions for a prompt of this length and what is to follow it.
void check_can_generate(int64_t prompt_length, int new_tokens, const Network& network);

}  // namespace floorline
