#include "weights/hub/snapshot.h"

#include <algorithm>
#include <utility>

#include "weights/hub/download.h"

namespace floorline::hub {

Snapshot::Snapshot(Remote& remote, std::vector<Cache> caches, std::string commit)
    : remote_(&remote), caches_(std::move(caches)), commit_(std::move(commit)) {}

std::optional<std::filesystem::path> Snapshot::find_cached(std::string_view file) const {
  for (const Cache& cache : caches_)
    if (std::optional<std::filesystem::path> path = cache.find(commit_, file)) return path;
  return std::nullopt;
}

Absence Snapshot::absence(std::string_view file) const {
  Absence surest = not_served_.contains(file) ? Absence::kLikely : Absence::kUnknown;
  for (const Cache& cache : caches_)
    surest = std::max(surest, cache.denies(commit_, file) ? Absence::kCertain : record_in(cache, file).read());
  return surest;
}

std::optional<Blob> Snapshot::describe(std::string_view file, const Patience& patience) {
  // A bare 404 needs a second witness: the list of the commit's files, or else the same answer again.
  for (int asked = 0; asked < 2 && !is_unlisted(file); ++asked) {
    const auto [blob, is_denied] = remote_->describe(commit_, file, patience);
    if (is_denied) caches_.front().mark_absent(commit_, file);
    if (blob || is_denied) return blob;
    if (!std::exchange(asked_for_listing_, true)) listing_ = remote_->list(commit_);
  }
  if (listing_ && listing_->contains(file))
    throw Unavailable(fmt::format("the hub at {} lists {}, but does not serve it (HTTP 404). Try again later",
                                  remote_->host(), file));
  const AbsenceRecord record = record_in(caches_.front(), file);
  listing_ ? record.note_unlisted() : record.note_bare_404();
  not_served_.emplace(file);
  return std::nullopt;
}

std::filesystem::path Snapshot::fetch(std::string_view file, const Blob& blob, const DownloadProgress& progress) const {
  return complete({*remote_, caches_.front(), commit_, file, blob, progress});
}

AbsenceRecord Snapshot::record_in(const Cache& cache, std::string_view file) const {
  return {cache.absence_record(commit_, file), remote_->host()};
}

}  // namespace floorline::hub
