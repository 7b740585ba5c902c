#include "engine/answer/texts.h"

#include <algorithm>

namespace floorline {
namespace {

// As sentence-transformers counts: the prompt alone, less a special token at its end.
int count_prompt_tokens(const Tokenizer& tokenizer, const std::string& prompt) {
  const Encoding tokens = prompt.empty() ? Encoding() : tokenizer.encode(prompt);
  return static_cast<int>(tokens.size()) - (!tokens.empty() && tokenizer.is_special(tokens.back().id));
}

}  // namespace

Encoding TextRow::tokens() const {
  const Encoding& all = text->tokens;
  if (text->windows.size() == 1) return all;
  const auto context = std::ranges::find(all, 1, &Token::segment);
  const auto context_end = std::ranges::find(all.rbegin(), all.rend(), 1, &Token::segment).base();
  Encoding kept(all.begin(), context);
  kept.insert(kept.end(), context + window.skipped_before, context_end - window.skipped_after);
  kept.insert(kept.end(), context_end, all.end());
  return kept;
}

Batch Texts::batch(const Network& network) const {
  std::vector<Encoding> encodings(rows.size());
  std::ranges::transform(rows, encodings.begin(), &TextRow::tokens);
  Batch padded = tokenizer->pad(encodings, network.vocabulary.value);
  if (!network.token_types || !tokenizer->gives_type_ids()) padded.erase("token_type_ids");
  if (prompt_length > 0) padded.emplace("prompt_length", Tensor({1}, std::vector<int64_t>{prompt_length}));
  return padded;
}

TextQueue::TextQueue(const Tokenizer& tokenizer, const Network& network, TextOptions options)
    : tokenizer_(tokenizer), network_(network), options_(std::move(options)) {
  const std::string prompt = choose_prompt(network.text, options_.prompt_name);
  if (network.pools_without_prompt) prompt_length_ = count_prompt_tokens(tokenizer, prompt);
}

void TextQueue::add(TextInput input) {
  const auto text = std::make_shared<const EncodedText>(encode_for(network_, tokenizer_, std::move(input), options_));
  for (const Window& window : text->windows) waiting_.push_back({text, window});
}

Texts TextQueue::take(size_t most_rows) {
  const auto end = waiting_.begin() + static_cast<ptrdiff_t>(std::min(most_rows, waiting_.size()));
  Texts texts{.tokenizer = &tokenizer_, .rows = {waiting_.begin(), end}, .prompt_length = prompt_length_};
  waiting_.erase(waiting_.begin(), end);
  return texts;
}

}  // namespace floorline
