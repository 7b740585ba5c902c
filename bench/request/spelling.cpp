// A Request from words and as words: on a command line, or in JSON.

#include "base/keywords.h"
#include "base/naming.h"
#include "bench/request/forms.h"
#include "bench/request/options.h"

namespace floorline {
namespace {

Option option_named(Request& request, const std::string& flag) {
  const std::vector<Option> options = options_of(request);
  const auto found = std::ranges::find(options, flag, &Option::flag);
  if (found != options.end()) return *found;
  fail(ErrorKind::kUsage, "{} has no option {}.{}", name_in(kCommandNames, request.command), flag,
       suggest(flag, names_of(options, &Option::flag)));
}

void for_each_changed_option(Request request, const std::function<void(const Option&, const Words&)>& use) {
  Request usual{.command = request.command};
  const std::vector<Option> options = options_of(request), defaults = options_of(usual);
  for (size_t i = 0; i < options.size(); ++i)
    if (const Words words = options[i].get(); words != defaults[i].get()) use(options[i], words);
}

Json words_json(const Words& words) {
  Json list = Json::array();
  for (const std::string& word : words) {
    const bool is_utf8 = Json::parse(to_text(word)) == word;
    list.push_back(is_utf8 ? Json(word) : Json{{"bytes", std::vector<uint8_t>(word.begin(), word.end())}});
  }
  return list;
}

std::string word_from(const Json& json) {
  if (json.is_boolean()) return on_or_off().write(json);
  if (!json.is_object()) return json.is_string() ? json.get<std::string>() : json.dump();
  const std::vector<uint8_t> bytes = json.at("bytes");
  return {bytes.begin(), bytes.end()};
}

Words words_from(const Json& json) {
  if (!json.is_array() && !json.is_null()) return {word_from(json)};
  Words words(json.size());
  std::transform(json.begin(), json.end(), words.begin(), word_from);
  return words;
}

}  // namespace

void set_option(Request& request, const std::string& flag, Words words) {
  const Option option = option_named(request, flag);
  if (option.arity == Option::Arity::kSwitch && words.size() > 1) words = {words.back()};
  if (option.arity == Option::Arity::kList) words = split_at_commas(fmt::to_string(fmt::join(words, ",")));
  if (words.empty()) fail(ErrorKind::kUsage, "{}: expected a value, found none", flag);
  naming(flag, [&] { option.set(words); });
  if (option.arity == Option::Arity::kSwitch) words = option.get();
  if (option.arity != Option::Arity::kSwitch || words.front() == "true") request.given[flag] = std::move(words);
}

Words option_words(Request request, const std::string& flag) { return option_named(request, flag).get(); }

Words as_command_line(const Request& request) {
  Words line{"floorline", std::string(name_in(kCommandNames, request.command))};
  for_each_changed_option(request, [&](const Option& option, const Words& words) {
    if (option.arity == Option::Arity::kSwitch) return line.push_back(option.flag);
    if (option.arity == Option::Arity::kOne && !words[0].empty()) return line.push_back(option.flag + '=' + words[0]);
    for (const std::string& word : words) line.insert(line.end(), {option.flag, word});
  });
  line.emplace_back("--");
  line.insert(line.end(), request.models.begin(), request.models.end());
  if (!request.is_sweep()) line.insert(line.end(), request.input.texts.begin(), request.input.texts.end());
  return line;
}

Json request_json(const Request& request) {
  Json json{{"command", name_in(kCommandNames, request.command)}, {"models", words_json(request.models)},
            {"texts", words_json(request.input.texts)},           {"result_files", words_json(request.result_files)},
            {"command_line", words_json(request.command_line)},   {"options", Json::object()}};
  for_each_changed_option(request, [&](const Option& option, const Words& words) {
    json["options"][keyword_of(option.flag)] = words_json(words);
  });
  return json;
}

Request request_from(const Json& json) {
  Request request{.command = one_of(kCommandNames).read(json.at("command")),
                  .models = words_from(field(json, "models")),
                  .result_files = words_from(field(json, "result_files")),
                  .input = {.texts = words_from(field(json, "texts"))},
                  .command_line = words_from(field(json, "command_line"))};
  for (const auto& entry : field(json, "options").items()) {
    const Option option = option_named(request, flag_of(entry.key()));
    // Else "on" and "off" could pass for a file's name. False and an empty list then ask for nothing.
    const bool takes_truth =
        option.arity == Option::Arity::kSwitch || option.value_name.find("off") != std::string::npos;
    if (entry.value() == Json::array() || (entry.value() == false && !takes_truth)) continue;
    set_option(request, option.flag, entry.value() == true && !takes_truth ? Words() : words_from(entry.value()));
  }
  if (request.command_line.empty()) request.command_line = as_command_line(request);
  return request;
}

}  // namespace floorline
