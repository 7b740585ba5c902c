#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/models/network.h"
#include "weights/subfolder.h"

namespace floorline {

// One entry of modules.json.
struct SentenceModule {
  std::string origin;  // For messages.
  std::string type;    // Its class: "sentence_transformers.models.Pooling".
  std::string name;    // Its scope: "1_Pooling".
  Subfolder files;

  bool is(std::string_view kind) const;  // Whether it is the library's own class of this name.
  bool has_weights() const { return is("Dense") || is("LayerNorm"); }
  Config config() const;
  [[noreturn]] void refuse(std::string_view expected) const;
};

// A model as sentence-transformers saves it: a transformer, and the modules after it. What cannot be honoured is
// refused only when it is asked about, so that the transformer alone can always be run.
class SentenceFolder {
 public:
  static std::optional<SentenceFolder> open(const ModelFiles& files);  // None if there is no modules.json.

  const std::vector<SentenceModule>& modules() const { return modules_; }
  const ModelFiles& transformer_files() const { return modules_.front().files; }
  const Config& settings() const { return settings_; }  // config_sentence_transformers.json

  std::optional<Head> supported_head() const;  // None for a sparse or multi-vector encoder.
  Head head() const;                           // Throws for those.
  TextFormat text_format() const;

 private:
  SentenceFolder(Config settings, std::vector<SentenceModule> modules)
      : settings_(std::move(settings)), modules_(std::move(modules)) {}

  Config transformer_settings() const;

  Config settings_;
  std::vector<SentenceModule> modules_;
};

}  // namespace floorline
