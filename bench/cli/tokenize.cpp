#include <fmt/core.h>

#include "base/format.h"
#include "base/printable.h"
#include "bench/cli/commands.h"
#include "bench/output/console.h"
#include "engine/answer/answer_json.h"

namespace floorline {
namespace {

// The tokens on one line, and each id under its token.
std::string encoding_text(const Encoding& encoding, const Tokenizer& tokenizer) {
  std::string pieces, ids;
  for (const Token& token : encoding) {
    const std::string id = std::to_string(token.id);
    const std::string piece = fmt::format("{:<{}}", printable(tokenizer.piece(token.id)), id.size());
    pieces += piece + ' ';
    ids += fmt::format("{:<{}} ", id, display_width(piece));
  }
  const auto line = [](const std::string& text) { return text.substr(0, text.find_last_not_of(' ') + 1) + '\n'; };
  return line(pieces) + line(ids);
}

}  // namespace

void tokenize_command(const Request& request) {
  const ModelSource source(request.models.front(), show_download);
  const SentenceFolder* folder = source.sentence_folder();
  const TextFormat format = folder && folder->supported_head() ? folder->text_format() : TextFormat();
  const std::string prompt = choose_prompt(format, request.input.prompt_name);
  const std::unique_ptr<Tokenizer> tokenizer = load_tokenizer(source, format);
  const std::unique_ptr<TextReader> reader = open_texts(request.input);
  while (std::optional<TextInput> input = reader->next()) {
    input->text.insert(0, prompt);
    const Encoding encoding = encode(*tokenizer, *input);
    print(request.output.json ? encoding_json(encoding, *tokenizer) : encoding_text(encoding, *tokenizer));
  }
}

}  // namespace floorline
