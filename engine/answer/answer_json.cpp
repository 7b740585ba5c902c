#include "engine/answer/answer_json.h"

#include <algorithm>

#include "base/json_value.h"

namespace floorline {
namespace {

Json with_span(Json json, const char* text_key, const TextSpan& span) {
  if (span.text) json.update({{text_key, *span.text}, {"start", span.start}, {"end", span.end}});
  json.update({{"score", span.score}, {"first_token", span.first_token}, {"last_token", span.last_token}});
  return json;
}

Json json_of(const Classification& answer) {
  return {{"label", answer.label}, {"score", answer.score}, {"logits", answer.logits}};
}

Json json_of(const Entities& answer) {
  Json entities = Json::array();
  for (const auto& [label, span] : answer.found) entities.push_back(with_span({{"label", label}}, "text", span));
  return {{"entities", entities}};
}

Json json_of(const Extract& answer) {
  Json json = with_span(Json::object(), "answer", answer.span);
  json["windows"] = answer.windows;
  return json;
}

Json json_of(const std::vector<Guess>& guesses) {
  Json candidates = Json::array();
  for (const Guess& guess : guesses)
    candidates.push_back({{"id", guess.id}, {"token", or_null(guess.text)}, {"score", guess.score}});
  return candidates;
}

Json json_of(const NextToken& answer) { return {{"candidates", json_of(answer.guesses)}}; }

Json json_of(const Blanks& answer) {
  Json masks = Json::array();
  for (const Blank& blank : answer.filled)
    masks.push_back({{"position", blank.position}, {"candidates", json_of(blank.guesses)}});
  return {{"masks", masks}};
}

Json json_of(const Features& answer) {
  Json json{{"embedding", answer.embedding}};
  if (!answer.pooled.empty()) json["pooler_output"] = answer.pooled;
  return json;
}

void add_cut(const Cut* cut, Json& json) {
  if (!cut) return;
  json["truncated"] = {{"tokens", cut->tokens}, {"kept_tokens", cut->kept_tokens}, {"text", cut->text}};
  if (cut->pair) json["truncated"]["pair"] = *cut->pair;
}

void append_quoted(std::string_view text, std::string& json) {
  if (std::ranges::any_of(text, [](uint8_t byte) { return byte < ' ' || byte == '"' || byte == '\\'; })) {
    json += Json(text).dump();
  } else {
    ((json += '"') += text) += '"';
  }
}

}  // namespace

std::string answer_json(const Reply& reply, std::optional<double> latency_us, std::optional<float> loss) {
  Json json = std::visit([](const auto& typed) { return json_of(typed); }, reply.answer);
  add_cut(reply.cut(), json);
  if (loss) json["loss"] = *loss;
  json["latency_us"] = or_null(latency_us);
  return to_text(json);
}

std::string continuation_json(const std::vector<int32_t>& ids, const Texts& texts, size_t row,
                              std::optional<double> first_token_us, std::optional<double> latency_us) {
  Json json{{"text", texts.tokenizer ? Json(texts.tokenizer->decode(ids, true)) : Json()}, {"ids", ids}};
  add_cut(texts.cut_of(row), json);
  json.update({{"time_to_first_token_us", or_null(first_token_us)}, {"latency_us", or_null(latency_us)}});
  return to_text(json);
}

// Written out directly, since a Json value for each token would take longer than tokenizing does.
std::string encoding_json(const Encoding& encoding, const Tokenizer& tokenizer) {
  std::string ids, type_ids, tokens;
  for (const Token& token : encoding) {
    if (!ids.empty()) {
      for (std::string* list : {&ids, &type_ids, &tokens}) list->push_back(',');
    }
    ids += std::to_string(token.id);
    type_ids += std::to_string(token.type_id);
    append_quoted(tokenizer.piece(token.id), tokens);
  }
  return R"({"ids":[)" + ids + R"(],"token_type_ids":[)" + type_ids + R"(],"tokens":[)" + tokens + "]}\n";
}

}  // namespace floorline
