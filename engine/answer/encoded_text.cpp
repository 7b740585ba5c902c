#include "engine/answer/encoded_text.h"

#include <fmt/ranges.h>
#include <malloc.h>

#include <algorithm>

#include "base/naming.h"
#include "engine/runtime/generator.h"
#include "tokenizer/unicode.h"

namespace floorline {
namespace {

// What models are fine-tuned with on SQuAD.
constexpr int kWindowTokens = 384;
constexpr int kWindowOverlap = 128;

std::vector<Window> windows_over_context(const Encoding& tokens, int max_length) {
  const int context = static_cast<int>(std::ranges::count(tokens, 1, &Token::segment));
  const int others = static_cast<int>(tokens.size()) - context;
  const int room = std::min(max_length, std::max(kWindowTokens, 2 * others)) - others;
  if (room < 1)
    fail("the question leaves no room for a context: it takes {} of {} tokens. Shorten the question.", others,
         max_length);
  std::vector<Window> windows;
  for (int first = 0; windows.empty() || windows.back().skipped_after > 0;
       first += room - std::min(kWindowOverlap, room / 2))
    windows.push_back({.skipped_before = first, .skipped_after = std::max(0, context - first - room)});
  return windows;
}

std::string text_read(const Encoding& tokens, int segment, const std::string& whole) {
  size_t begin = whole.size(), end = 0;
  for (const Token& token : tokens) {
    if (token.segment != segment) continue;
    begin = std::min(begin, token.begin);
    end = std::max(end, token.end);
  }
  return begin < end ? whole.substr(begin, end - begin) : "";
}

std::string quote_ends(std::string_view text) {
  constexpr size_t kEndBytes = 40;
  if (text.size() <= 3 * kEndBytes) return fmt::format("\"{}\"", text);
  size_t head = kEndBytes, tail = text.size() - kEndBytes;
  while (is_continuation_byte(text[head])) --head;
  while (is_continuation_byte(text[tail])) --tail;
  return fmt::format("\"{} [...] {}\"", text.substr(0, head), text.substr(tail));
}

void truncate_text(EncodedText& text, const Tokenizer& tokenizer, int max_length, Truncation truncation) {
  const int64_t had = std::ssize(text.tokens);
  tokenizer.truncate(text.tokens, max_length, truncation);
  text.cut = std::make_unique<Cut>(Cut{had, std::ssize(text.tokens), text_read(text.tokens, 0, text.input.text)});
  if (text.input.pair) text.cut->pair = text_read(text.tokens, 1, *text.input.pair);
}

void fit_to(const Network& network, const Tokenizer& tokenizer, const TextOptions& options, EncodedText& text) {
  const bool answers = network.head == Head::kQuestionAnswering;
  const int room = network.longest_prompt(options.new_tokens);
  const int max_length = std::min(room, network.text.max_length.value_or(tokenizer.model_max_length().value_or(room)));
  if (std::ssize(text.tokens) > max_length) {
    if (answers && options.in_windows) {
      text.windows = windows_over_context(text.tokens, max_length);
      return;
    }
    if (options.truncate || network.text.always_truncates)
      truncate_text(text, tokenizer, max_length, answers ? Truncation::kOnlySecond : Truncation::kLongestFirst);
  }
  if (text.tokens.empty()) fail("the text is empty, so the model has no token to run on.");
  if (options.new_tokens > 0) check_can_generate(std::ssize(text.tokens), options.new_tokens, network);
  if (std::ssize(text.tokens) > network.positions.value)
    fail("input length: expected at most {} tokens ({}), found {}. Shorten it or pass --truncate.",
         network.positions.value, network.positions.origin, text.tokens.size());
}

}  // namespace

std::unique_ptr<Tokenizer> load_tokenizer(const ModelSource& source, const TextFormat& format) {
  if (!source.files()) fail("{} has no tokenizer. Give it --batch and --seq, or ids with --tensors.", source.name());
  auto tokenizer = std::make_unique<Tokenizer>(*source.files(), TokenizerOptions{.lowercase = format.lowercase});
  malloc_trim(0);  // Its parsed JSON is several times its size, and would stay in the process beside the weights.
  return tokenizer;
}

Encoding encode(const Tokenizer& tokenizer, const TextInput& input, bool add_special_tokens) {
  return naming(input.origin,
                [&] { return tokenizer.encode(input.text, input.pair, {.add_special_tokens = add_special_tokens}); });
}

std::string choose_prompt(const TextFormat& format, const std::optional<std::string>& name) {
  if (!name) return format.default_prompt;
  if (const auto found = format.prompts.find(*name); found != format.prompts.end()) return found->second;
  if (format.prompts.empty()) fail("--prompt-name: this model and head have no prompts. Leave it out.");
  fail("--prompt-name: expected one of {}, found \"{}\".", fmt::join(names_of(format.prompts), ", "), *name);
}

std::string describe(const Cut& cut) {
  return fmt::format("cut to {} of {} tokens: {}{}", cut.kept_tokens, cut.tokens, quote_ends(cut.text),
                     cut.pair ? " and " + quote_ends(*cut.pair) : "");
}

EncodedText encode_for(const Network& network, const Tokenizer& tokenizer, TextInput input,
                       const TextOptions& options) {
  const bool answers = network.head == Head::kQuestionAnswering;
  if (answers && !input.pair)
    fail("{}: a question needs a context. Give it with --pair, or name both with --column question,context.",
         input.origin);
  input.text.insert(0, choose_prompt(network.text, options.prompt_name));
  EncodedText text{.input = std::move(input)};
  text.tokens = encode(tokenizer, text.input, options.add_special_tokens);
  if (answers && std::ranges::count(text.tokens, 1, &Token::segment) == 0)
    fail("{}: the context is empty, so there is no answer to find in it.", text.input.origin);
  naming(text.input.origin, [&] { fit_to(network, tokenizer, options, text); });
  return text;
}

}  // namespace floorline
