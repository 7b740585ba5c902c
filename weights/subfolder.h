#pragma once

#include <string>
#include <utility>

#include "weights/model_files.h"

namespace floorline {

// The files under one folder of a model, which must outlive this. An empty path is the model's own folder.
class Subfolder final : public ModelFiles {
 public:
  Subfolder(const ModelFiles& model, std::string path) : model_(&model), path_(std::move(path)) {}

  std::string name() const override { return path_.empty() ? model_->name() : model_->name() + '/' + path_; }
  std::string commit() const override { return model_->commit(); }
  std::string why_outdated() const override { return model_->why_outdated(); }
  std::filesystem::path folder() const override { return model_->folder() / path_; }
  std::optional<std::filesystem::path> find(std::string_view file) const override { return model_->find(inner(file)); }
  bool has(std::string_view file) const override { return model_->has(inner(file)); }
  bool may_have(std::string_view file) const override { return model_->may_have(inner(file)); }
  std::string lacks(std::string_view what) const override { return model_->lacks(inner(what)); }

 private:
  std::string inner(std::string_view file) const { return std::filesystem::path(path_) / file; }

  const ModelFiles* model_;
  std::string path_;
};

}  // namespace floorline
