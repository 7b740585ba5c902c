#include "tokenizer/chat_templates.h"

#include "base/error.h"
#include "tokenizer/setting.h"
#include "tokenizer/unicode.h"
#include "weights/model_file_contents.h"

namespace floorline {
namespace {

constexpr int64_t kMostTemplateBytes = 1 << 20;

// Of the templates that have files of their own, those that a chat can choose.
constexpr std::pair<std::string_view, std::string_view> kTemplateFiles[] = {
    {"default", "chat_template.jinja"}, {"tool_use", "additional_chat_templates/tool_use.jinja"}};

std::optional<std::string> read_template_file(const ModelFiles& files, std::string_view file) {
  const std::optional<std::filesystem::path> path = files.find(file);
  if (!path && files.may_have(file)) {
    fail("{}. The prompt may depend on that file: run once with the hub in reach, or name the model's folder.",
         files.lacks(file));
  }
  if (!path) return {};
  const std::string source = read_model_file(*path, kMostTemplateBytes);
  if (find_invalid_utf8(source)) fail("{}: the template is not UTF-8. Save the file as UTF-8.", path->string());
  return std::string(without_byte_order_mark(source));
}

}  // namespace

std::map<std::string, std::string> read_chat_templates(const ModelFiles& files) {
  std::map<std::string, std::string> sources;
  for (const auto& [name, file] : kTemplateFiles) {
    std::optional<std::string> source = read_template_file(files, file);
    if (!source) break;  // transformers saves others only beside a default, so most models need one request.
    sources.emplace(name, std::move(*source));
  }
  if (!sources.empty()) return sources;

  const Setting listed = Setting::read(files.find("tokenizer_config.json"))["chat_template"];
  if (listed.is_text()) return {{"default", listed.text()}};
  for (const std::string& name : listed.is_object() ? listed.keys() : std::vector<std::string>())
    sources[name] = listed[name].text();
  for (const Setting& item : listed.is_object() ? std::vector<Setting>() : listed.items())
    sources[item["name"].text()] = item["template"].text();
  if (sources.empty()) {
    fail("{} has no chat template, in chat_template.jinja or tokenizer_config.json. Give it plain text.", files.name());
  }
  return sources;
}

}  // namespace floorline
