#include "weights/hub/repository.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "weights/hub/cache.h"
#include "weights/hub/download.h"
#include "weights/hub/remote.h"
#include "weights/hub/settings.h"
#include "weights/inner_path.h"

namespace floorline::hub {
namespace {

namespace fs = std::filesystem;

class Repository final : public ModelFiles {
 public:
  Repository(const Name& name, DownloadProgress progress)
      : name_(name.revision == "main" ? name.repository : name.repository + "@" + name.revision),
        progress_(std::move(progress)),
        remote_(name.repository) {
    for (const std::string& spelling : spellings_of(name.repository)) caches_.emplace_back(cache_root(), spelling);
    was_cached_ = pin_cached_commit(name.revision);
    if (!was_cached_) pin_current_commit(name.revision);
  }

  std::string name() const override { return name_; }
  std::string commit() const override { return commit_; }
  fs::path folder() const override { return find("config.json").value().parent_path(); }

  std::optional<fs::path> find(std::string_view file) const override {
    if (std::optional<fs::path> path = find_cached(file)) return path;
    const std::optional<Blob> blob = ask_hub(file);
    if (!blob) return std::nullopt;
    try {
      return complete({remote_, caches_.front(), commit_, file, *blob, progress_});
    } catch (const Unavailable& reason) {
      fail_to_download(file, reason);
    }
  }

  bool has(std::string_view file) const override { return find_cached(file) || ask_hub(file); }

  bool may_have(std::string_view file) const override {
    return has(file) || (!outage_.empty() && !is_marked_absent(file));
  }

  std::string lacks(std::string_view what) const override {
    if (outage_.empty()) return ModelFiles::lacks(what);
    return fmt::format("{}: the cache has no {}, and {}", name_, what, outage_);
  }

 private:
  bool pin_cached_commit(const std::string& revision) {
    for (Cache& cache : caches_) {
      if (const std::optional<std::string> commit = cache.commit_of(revision)) {
        commit_ = *commit;
        std::swap(cache, caches_.front());
        return true;
      }
    }
    return false;
  }

  void pin_current_commit(const std::string& revision) {
    try {
      commit_ = remote_.commit_of(revision);
    } catch (const Unavailable& reason) {
      fail("{} is not a folder or a cached model, and {}.", name_, reason.what());
    }
    caches_.front().add_revision(revision, commit_);
  }

  std::optional<fs::path> find_cached(std::string_view file) const {
    if (!is_inner_path(file)) fail("{}: \"{}\" is not the name of a file in a repository.", name_, file);
    for (const Cache& cache : caches_)
      if (std::optional<fs::path> path = cache.find(commit_, file)) return path;
    return std::nullopt;
  }

  bool is_marked_absent(std::string_view file) const {
    return std::ranges::any_of(caches_, [&](const Cache& cache) { return cache.is_marked_absent(commit_, file); });
  }

  // A cached model must run without the hub, so after one failure the files that are here are all that it has.
  std::optional<Blob> ask_hub(std::string_view file) const {
    if (!outage_.empty() || is_marked_absent(file)) return std::nullopt;
    try {
      std::optional<Blob> blob = remote_.describe(commit_, file);
      if (!blob) caches_.front().mark_absent(commit_, file);
      return blob;
    } catch (const Unavailable& reason) {
      if (!was_cached_) fail_to_download(file, reason);
      outage_ = reason.what();
      return std::nullopt;
    }
  }

  [[noreturn]] void fail_to_download(std::string_view file, const Unavailable& reason) const {
    fail("{}: cannot download {}: {}.", name_, file, reason.what());
  }

  std::string name_;
  DownloadProgress progress_;
  std::vector<Cache> caches_;  // One for each spelling of the name. Downloads go to the first.
  std::string commit_;
  bool was_cached_ = false;
  mutable Remote remote_;
  mutable std::string outage_;  // Why the hub is no longer asked.
};

}  // namespace

std::unique_ptr<ModelFiles> open_repository(const Name& name, DownloadProgress progress) {
  return std::make_unique<Repository>(name, std::move(progress));
}

}  // namespace floorline::hub
