#include "engine/runtime/text_lengths.h"

#include <algorithm>

#include "base/error.h"

namespace floorline {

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

TextLengths lengths_for(int prompt_length, int max_new_tokens, const TextRules& rules, const Network& network) {
  const LengthSource source = rules.length_source;
  const int first = network.decoder ? 1 : prompt_length, positions = network.positions.value;
  if (source == LengthSource::kCaller) check_can_generate(prompt_length, max_new_tokens, network);

  int most = source == LengthSource::kMaxLength ? rules.max_length : first + max_new_tokens;
  if (source == LengthSource::kDefault) most = std::min(most, positions);
  if (first >= most && source == LengthSource::kMaxLength)
    fail(
        "{} length: expected less than {} ({}), found {}, which leaves no room for a new token. Pass --max-new-tokens.",
        network.decoder ? "the start token's" : "prompt", most, rules.max_length_origin, first);
  if (first >= most)
    fail(
        "prompt length: expected less than {} ({}), found {}, which leaves no room for a new token. Shorten it or pass "
        "--truncate.",
        most, network.positions.origin, first);
  return {.prompt = prompt_length,
          .first = first,
          .least = rules.min_new_tokens ? first + *rules.min_new_tokens : rules.min_length,
          .most = most,
          .last = std::min(most, positions + 1)};  // A text's last token is never read, and so needs no position.
}

int room_to_leave(int max_new_tokens, const TextRules& rules, const Network& network, bool truncates) {
  if (rules.length_source == LengthSource::kCaller) return max_new_tokens;
  if (!truncates || network.decoder) return 0;
  return max_new_tokens < network.positions.value ? max_new_tokens : network.positions.value / 2;
}

}  // namespace floorline
