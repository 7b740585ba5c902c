#include "weights/hub/repository.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "base/inner_path.h"
#include "base/temporary_folder.h"
#include "base/whole_file.h"
#include "weights/hub/settings.h"
#include "weights/hub/snapshot.h"
#include "weights/hub/update.h"

namespace floorline::hub {
namespace {

namespace fs = std::filesystem;

// How long a model that may well run from the cache waits for a hub that has not answered yet.
constexpr std::chrono::milliseconds kCheckLimit{700};    // For a newer commit, where the weights are cached.
constexpr std::chrono::milliseconds kDoubtLimit{3'000};  // For anything that the cache may be short of.

class Repository final : public ModelFiles {
 public:
  Repository(const Name& name, DownloadProgress progress)
      : name_(name.revision == "main" ? name.repository : name.repository + "@" + name.revision),
        revision_(name.revision),
        progress_(std::move(progress)),
        remote_(name.repository) {
    for (const std::string& spelling : spellings_of(name.repository)) caches_.emplace_back(cache_root(), spelling);
    std::optional<std::string> commit = choose_cached_commit();
    if (!commit)
      commit = resolve();
    else if (!is_commit(revision_))
      commit = newest_commit(*commit);
    snapshot_.emplace(remote_, caches_, *commit);
  }

  std::string name() const override { return name_; }
  std::string commit() const override { return snapshot_->commit(); }
  std::string why_outdated() const override { return why_outdated_; }

  fs::path folder() const override {
    for (const Cache& cache : caches_)
      if (std::ranges::all_of(found_, [&](const auto& file) { return cache.find(commit(), file.first).has_value(); }))
        return cache.snapshot(commit());

    // The short name's cache has some of them and the full name's the rest, and both may be read-only.
    if (!links_) links_.emplace();
    for (const auto& [file, path] : found_) {
      const fs::path link = links_->path() / file;
      make_folder(link.parent_path());
      if (!fs::is_symlink(link)) fs::create_symlink(fs::absolute(path), link);
    }
    return links_->path();
  }

  std::optional<fs::path> find(std::string_view file) const override {
    std::optional<fs::path> path = find_cached(file);
    if (!path) path = download(file);
    if (path) found_.emplace(file, *path);
    return path;
  }

  bool has(std::string_view file) const override { return find_cached(file) || ask_hub(file); }

  bool may_have(std::string_view file) const override {
    return has(file) || (!outage_.empty() && snapshot_->absence(file) == Absence::kUnknown);
  }

  std::string lacks(std::string_view what) const override {
    if (outage_.empty()) return ModelFiles::lacks(what);
    return fmt::format("{}: the cache has no {}, and {}", name_, what, outage_);
  }

 private:
  enum class Contact { kNotTried, kFailed, kMade };

  bool has_weights(const Cache& cache) const {
    const std::optional<std::string> commit = cache.commit_of(revision_);
    return commit && has_safetensors(cache, *commit);
  }

  template <typename Predicate>
  bool move_to_front(Predicate is_wanted) {
    const auto cache = std::ranges::find_if(caches_, is_wanted);
    if (cache != caches_.end()) std::iter_swap(cache, caches_.begin());
    return cache != caches_.end();
  }

  // The two spellings' caches may be at different commits. One that has the weights is preferred.
  std::optional<std::string> choose_cached_commit() {
    had_weights_ = move_to_front([&](const Cache& cache) { return has_weights(cache); });
    if (!had_weights_) move_to_front([&](const Cache& cache) { return cache.commit_of(revision_).has_value(); });
    return caches_.front().commit_of(revision_);
  }

  std::string resolve() {
    try {
      std::string commit = remote_.commit_of(revision_);
      contact_ = Contact::kMade;
      caches_.front().add_revision(revision_, commit);
      return commit;
    } catch (const Unavailable& reason) {
      fail("{} is not a folder or a cached model, and {}.", name_, reason.what());
    }
  }

  // The cached one, unless the hub names another in time and that one's files can be had.
  std::string newest_commit(const std::string& cached) {
    std::string current = cached;
    try {
      current = remote_.commit_of(
          revision_, {.retries = 0, .time_limit = metadata_timeout(had_weights_ ? kCheckLimit : kDoubtLimit)});
      const auto is_current = [&](const Cache& cache) {
        return cache.commit_of(revision_) == current && has_weights(cache);
      };
      if (current != cached && !move_to_front(is_current))
        carry_out({remote_, caches_, revision_, cached, current, progress_});
      contact_ = Contact::kMade;
      return current;
    } catch (const Error& error) {
      contact_ = Contact::kFailed;
      if (current != cached)
        why_outdated_ = fmt::format("{} runs at the cached commit {}, since the newer {} could not be fetched: {}",
                                    name_, cached, current, error.what());
      return cached;
    }
  }

  std::optional<fs::path> find_cached(std::string_view file) const {
    if (!is_inner_path(file)) fail("{}: \"{}\" is not the name of a file in a repository.", name_, file);
    return snapshot_->find_cached(file);
  }

  std::optional<fs::path> download(std::string_view file) const {
    const std::optional<Blob> blob = ask_hub(file);
    if (!blob) return std::nullopt;
    try {
      return snapshot_->fetch(file, *blob, progress_);
    } catch (const Unavailable& reason) {
      fail_to_download(file, reason);
    }
  }

  // A cached model must run without the hub, so if that never answers, the files that are here are all that it has.
  std::optional<Blob> ask_hub(std::string_view file) const {
    const Absence enough = contact_ == Contact::kFailed ? Absence::kSeen : Absence::kLikely;
    if (!outage_.empty() || snapshot_->absence(file) >= enough) return std::nullopt;
    const bool can_do_without = had_weights_ && contact_ != Contact::kMade;
    try {
      std::optional<Blob> blob = snapshot_->describe(
          file, can_do_without ? Patience{.retries = 1, .time_limit = metadata_timeout(kDoubtLimit)} : Patience{});
      contact_ = Contact::kMade;
      return blob;
    } catch (const Unavailable& reason) {
      if (contact_ == Contact::kMade) fail_to_download(file, reason);
      outage_ = reason.what();
      return std::nullopt;
    }
  }

  [[noreturn]] void fail_to_download(std::string_view file, const Unavailable& reason) const {
    fail("{}: cannot download {}: {}.", name_, file, reason.what());
  }

  std::string name_;
  std::string revision_;
  DownloadProgress progress_;
  std::vector<Cache> caches_;  // One for each spelling of the name. Downloads go to the first.
  bool had_weights_ = false;
  std::string why_outdated_;
  mutable Remote remote_;
  mutable std::optional<Snapshot> snapshot_;
  mutable Contact contact_ = Contact::kNotTried;
  mutable std::string outage_;  // Why the hub is no longer asked.
  mutable std::map<std::string, fs::path> found_;
  mutable std::optional<TemporaryFolder> links_;
};

}  // namespace

std::unique_ptr<ModelFiles> open_repository(const Name& name, DownloadProgress progress) {
  return std::make_unique<Repository>(name, std::move(progress));
}

}  // namespace floorline::hub
