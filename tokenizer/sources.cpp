#include "tokenizer/sources.h"

#include "base/error.h"

namespace floorline {

TokenizerSources::TokenizerSources(const ModelFiles& model_files)
    : files(model_files),
      config(read_optional("tokenizer_config.json")),
      description(read_optional("tokenizer.json")) {}

Setting TokenizerSources::read_optional(std::string_view file) const {
  const std::optional<std::filesystem::path> path = files.find(file);
  if (!path && files.may_have(file)) {
    fail("{}. The ids may depend on that file: run once with the hub in reach, or name the model's folder.",
         files.lacks(file));
  }
  return Setting::read(path);
}

std::filesystem::path TokenizerSources::find_older(std::string_view file) const {
  if (const auto path = files.find(file)) return *path;
  fail("{}. Add the model's tokenizer, or pass the ids with --tensors.",
       files.lacks(fmt::format("tokenizer.json or {}", file)));
}

}  // namespace floorline
