#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "weights/hub/name.h"

namespace floorline::hub {

// One repository's part of the Hugging Face cache, laid out as transformers does it:
//
//   models--owner--name/refs/REVISION           holds a commit
//                       blobs/ETAG              a file's contents
//                       snapshots/COMMIT/FILE   a relative link to a blob, for each file fetched so far
//                       .no_exist/COMMIT/FILE   marks a file that the commit does not have
//                       trees/COMMIT.json       lists the commit's files. Only huggingface_hub writes it
//                       .floorline/COMMIT/FILE  an AbsenceRecord. Only floorline reads it
//   .locks/models--owner--name/ETAG.lock        held while a blob is downloaded
class Cache {
 public:
  Cache(const std::filesystem::path& root, std::string repository);

  // The commit that the revision stood for when it was fetched, if any file of it is here.
  std::optional<std::string> commit_of(const std::string& revision) const;
  void add_revision(const std::string& revision, const std::string& commit) const;

  std::filesystem::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }
  void add_snapshot(const std::string& commit) const;

  FileNames files_of(const std::string& commit) const;
  std::optional<std::filesystem::path> find(const std::string& commit, std::string_view file) const;
  std::filesystem::path add_file(const std::string& commit, std::string_view file, const std::string& etag) const;

  // Those with a mark or a record.
  FileNames absent_files_of(const std::string& commit) const;
  bool denies(const std::string& commit, std::string_view file) const;  // By a mark, or by the list of files.
  void mark_absent(const std::string& commit, std::string_view file) const;
  std::filesystem::path absence_record(const std::string& commit, std::string_view file) const;

  // Both make the folder that the file goes in.
  std::filesystem::path blob_path(const std::string& etag) const;
  std::filesystem::path lock_path(const std::string& etag) const;

 private:
  std::filesystem::path marker(const std::string& commit, std::string_view file) const;

  std::filesystem::path folder_;
  std::filesystem::path locks_;
};

int64_t size_or(const std::filesystem::path& path, int64_t fallback);

}  // namespace floorline::hub
