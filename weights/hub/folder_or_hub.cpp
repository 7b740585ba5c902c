#include "weights/hub/folder_or_hub.h"

#include <utility>

#include "base/error.h"
#include "weights/hub/repository.h"

namespace floorline {

std::unique_ptr<ModelFiles> open_model_files(const std::string& model, DownloadProgress progress) {
  std::error_code error;
  if (std::filesystem::is_directory(model, error)) return open_model_folder(model);
  if (std::filesystem::exists(model, error))
    fail("{}: expected a model's folder, found a file. Name the folder it is in.", model);
  if (const std::optional<hub::Name> name = hub::parse_name(model))
    return hub::open_repository(*name, std::move(progress));
  if (error && error != std::errc::no_such_file_or_directory) fail("{}: cannot open: {}.", model, error.message());
  fail("\"{}\": no such folder. Name a model's folder, or a model on the hub as owner/name[@revision].", model);
}

}  // namespace floorline
