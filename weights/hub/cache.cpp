#include "weights/hub/cache.h"

#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "base/error.h"
#include "base/inner_path.h"
#include "base/json_file.h"
#include "base/whole_file.h"

namespace floorline::hub {
namespace {

namespace fs = std::filesystem;

void check_written(const fs::path& path, const std::error_code& error) {
  if (error)
    fail("{}: cannot write to the Hugging Face cache: {}. Set HF_HUB_CACHE to a folder that can be written.",
         path.string(), error.message());
}

void make_cache_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  check_written(folder, error);
}

fs::path with_its_folder(fs::path file) {
  make_cache_folder(file.parent_path());
  return file;
}

bool is_file(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent);
}

FileNames files_under(const fs::path& folder) {
  FileNames files;
  std::error_code ignored;
  for (fs::recursive_directory_iterator entry(folder, ignored), end; entry != end; entry.increment(ignored)) {
    const std::string file = entry->path().lexically_relative(folder);
    if (is_file(entry->path()) && is_inner_path(file)) files.insert(file);
  }
  return files;
}

bool tree_omits(const fs::path& path, std::string_view file) {
  if (!is_file(path)) return false;
  try {
    const nlohmann::json tree = read_json(path);
    const auto version = tree.find("format_version"), files = tree.find("files");
    return version != tree.end() && *version == 1 && files != tree.end() && files->contains("config.json") &&
           !files->contains(file);
  } catch (const Error&) {
    return false;  // Its writer ignores a damaged one too.
  }
}

}  // namespace

Cache::Cache(const fs::path& root, std::string repository) {
  if (const size_t slash = repository.find('/'); slash != repository.npos) repository.replace(slash, 1, "--");
  folder_ = root / ("models--" + repository);
  locks_ = root / ".locks" / folder_.filename();
}

std::optional<std::string> Cache::commit_of(const std::string& revision) const {
  std::string commit = revision;
  if (!is_commit(revision)) std::ifstream(folder_ / "refs" / revision) >> commit;
  std::error_code absent;
  if (!is_commit(commit) || fs::is_empty(snapshot(commit), absent) || absent) return std::nullopt;
  return commit;
}

void Cache::add_revision(const std::string& revision, const std::string& commit) const {
  add_snapshot(commit);  // The hub's tools take a reference to no snapshot for damage.
  if (revision != commit) write_file(with_its_folder(folder_ / "refs" / revision), commit);
}

void Cache::add_snapshot(const std::string& commit) const { make_cache_folder(snapshot(commit)); }

FileNames Cache::files_of(const std::string& commit) const { return files_under(snapshot(commit)); }

std::optional<fs::path> Cache::find(const std::string& commit, std::string_view file) const {
  const fs::path path = snapshot(commit) / file;
  return is_file(path) ? std::optional(path) : std::nullopt;
}

fs::path Cache::add_file(const std::string& commit, std::string_view file, const std::string& etag) const {
  fs::path link = with_its_folder(snapshot(commit) / file);
  if (is_file(link)) return link;
  const fs::path blob = blob_path(etag);

  // Renamed into place, since a link to a deleted blob may be there, or another process may be adding its own.
  const fs::path new_link = blob.parent_path() / fmt::format(".link-{:08x}", std::random_device()());
  std::error_code no_links, error, ignored;
  fs::create_symlink(blob.lexically_relative(link.parent_path()), new_link, no_links);
  fs::rename(no_links ? blob : new_link, link, error);  // A file system without links holds the file itself.
  fs::remove(new_link, ignored);
  if (!is_file(link)) check_written(link, error);
  return link;
}

FileNames Cache::absent_files_of(const std::string& commit) const {
  FileNames files = files_under(marker(commit, ""));
  files.merge(files_under(absence_record(commit, "")));
  return files;
}

bool Cache::denies(const std::string& commit, std::string_view file) const {
  return is_file(marker(commit, file)) || tree_omits(folder_ / "trees" / (commit + ".json"), file);
}

// The mark only saves a request, so a read-only cache goes without.
void Cache::mark_absent(const std::string& commit, std::string_view file) const {
  std::error_code ignored;
  fs::create_directories(marker(commit, file).parent_path(), ignored);
  const std::ofstream mark(marker(commit, file));
}

fs::path Cache::absence_record(const std::string& commit, std::string_view file) const {
  return folder_ / ".floorline" / commit / file;
}

fs::path Cache::blob_path(const std::string& etag) const { return with_its_folder(folder_ / "blobs" / etag); }

fs::path Cache::lock_path(const std::string& etag) const { return with_its_folder(locks_ / (etag + ".lock")); }

fs::path Cache::marker(const std::string& commit, std::string_view file) const {
  return folder_ / ".no_exist" / commit / file;
}

int64_t size_or(const fs::path& path, int64_t fallback) {
  std::error_code absent;
  const uintmax_t size = fs::file_size(path, absent);
  return absent ? fallback : static_cast<int64_t>(size);
}

}  // namespace floorline::hub
