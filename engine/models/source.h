#pragma once

#include <memory>
#include <string>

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

  Config config() const;
  std::unique_ptr<WeightSource> weights(bool random) const;  // A preset's are always random.

  // Where its tokenizer would be. Null for a preset or a file of weights.
  const ModelFiles* files() const { return files_.get(); }

 private:
  enum class Kind { kCheckpoint, kPreset, kConfigFile, kStateDict };

  std::string name_;
  Kind kind_ = Kind::kCheckpoint;
  std::unique_ptr<ModelFiles> files_;
};

}  // namespace floorline
