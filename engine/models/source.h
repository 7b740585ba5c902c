#pragma once

#include <memory>
#include <string>

#include "engine/models/sentence_folder.h"
#include "weights/config.h"
#include "weights/model_files.h"
#include "weights/weight_source.h"

namespace floorline {

// What a user's MODEL argument stands for: a preset, a config file, the MNIST net's weights, a folder or a hub name.
class ModelSource {
 public:
  explicit ModelSource(std::string name, DownloadProgress progress = {});

  const std::string& name() const { return name_; }
  bool is_preset() const { return kind_ == Kind::kPreset; }

  std::string commit() const { return files_ ? files_->commit() : ""; }  // Empty unless it is from the hub.

  // A name for the same files that needs no hub, once they have been opened and while this object lives.
  std::string local_name() const;
  std::string local_transformer() const;  // The same for what transformers reads, which may be a sub-folder.

  Config config() const;

  // A preset's are always random. Those of sentence-transformers' modules are opened only on request.
  std::unique_ptr<WeightSource> weights(bool random, bool with_modules = false) const;

  // Where its config and its tokenizer would be. Null for a preset or a file of weights.
  const ModelFiles* files() const { return sentence_folder_ ? &sentence_folder_->transformer_files() : files_.get(); }
  const SentenceFolder* sentence_folder() const { return sentence_folder_ ? &*sentence_folder_ : nullptr; }

 private:
  enum class Kind { kCheckpoint, kPreset, kConfigFile, kStateDict };

  std::string name_;
  Kind kind_ = Kind::kCheckpoint;
  std::unique_ptr<ModelFiles> files_;
  std::optional<SentenceFolder> sentence_folder_;
};

}  // namespace floorline
