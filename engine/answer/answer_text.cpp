#include "engine/answer/answer_text.h"

#include <fmt/ranges.h>

#include "base/format.h"
#include "base/printable.h"

namespace floorline {
namespace {

std::string text_of(const TextSpan& span) {
  return span.text ? *span.text : fmt::format("tokens {}-{}", span.first_token, span.last_token);
}

std::string text_of(const Classification& answer) { return fmt::format("{} {:.4f}", answer.label, answer.score); }

std::string text_of(const Entities& answer) {
  std::vector<std::string> parts;
  parts.reserve(answer.found.size());
  for (const auto& [label, span] : answer.found)
    parts.push_back(fmt::format("{} \"{}\" {:.4f}", label, text_of(span), span.score));
  return parts.empty() ? "(no entities)" : fmt::to_string(fmt::join(parts, ", "));
}

std::string text_of(const Extract& answer) { return fmt::format("{} {:.4f}", text_of(answer.span), answer.span.score); }

std::string text_of(const std::vector<Guess>& guesses) {
  std::vector<std::string> parts;
  parts.reserve(guesses.size());
  for (const Guess& guess : guesses)
    parts.push_back(
        fmt::format("{} {:.4f}", guess.text ? '"' + *guess.text + '"' : std::to_string(guess.id), guess.score));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string text_of(const NextToken& answer) { return "next: " + text_of(answer.guesses); }

std::string text_of(const Blanks& answer) {
  std::vector<std::string> blanks;
  blanks.reserve(answer.filled.size());
  for (const Blank& blank : answer.filled) blanks.push_back(text_of(blank.guesses));
  return blanks.empty() ? "(nothing to fill in: the text has no mask token)" : fmt::to_string(fmt::join(blanks, " | "));
}

std::string text_of(const Features& answer) {
  const auto shown = std::span(answer.embedding).first(std::min<size_t>(6, answer.embedding.size()));
  return fmt::format("[{:.4f}{}] ({}{})", fmt::join(shown, ", "), shown.size() < answer.embedding.size() ? ", ..." : "",
                     answer.is_plain_mean ? "mean of the tokens' states, " : "",
                     format_count(std::ssize(answer.embedding), "value"));
}

}  // namespace

std::string answer_text(const Reply& reply) {
  const std::string answer = std::visit([](const auto& typed) { return text_of(typed); }, reply.answer);
  return printable(reply.cut() ? fmt::format("{} ({})", answer, describe(*reply.cut())) : answer) + '\n';
}

}  // namespace floorline
