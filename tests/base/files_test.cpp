// Whole files and frozen ones.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/frozen_file.h"
#include "base/json_file.h"
#include "base/whole_file.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace floorline {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Files : public testing::Test {
 protected:
  int64_t file_count() const { return std::distance(fs::directory_iterator(folder.path()), {}); }

  test::ScratchFolder folder;
  fs::path path = folder.path() / "file";
};

TEST_F(Files, WritingReplacesAndLeavesNothingElse) {
  const std::string contents = std::string(200'000, '\0') + "end";
  write_file(path, "old");
  write_file(path, contents);
  EXPECT_EQ(read_file(path, contents.size()), contents);
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Files, AFailedWriteLeavesTheEarlierFile) {
  write_file(path, "old");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{10, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string message = test::error_of([&] { write_file(path, std::string(100, 'x')); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(message, HasSubstr(path.string() + " was not written"));
  EXPECT_EQ(read_file(path, 100), "old");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Files, WritingGoesThroughALink) {
  const fs::path target = folder.write("target", "old");
  fs::create_symlink("target", path);
  write_file(path, "new");
  EXPECT_EQ(read_file(target, 100), "new");
  fs::remove(target);
  write_file(path, "made");
  EXPECT_EQ(read_file(target, 100), "made");
  EXPECT_TRUE(fs::is_symlink(path));
}

TEST_F(Files, WritingKeepsTheModeAndTheOwner) {
  write_file(path, "old");
  const uid_t owner = geteuid() == 0 && chown(path.c_str(), 123, 456) == 0 ? 123 : geteuid();
  for (const mode_t mode : {0600, 0664, 0751}) {
    ASSERT_EQ(chmod(path.c_str(), mode), 0);
    struct stat before{}, after{};
    ASSERT_EQ(stat(path.c_str(), &before), 0);
    write_file(path, "new");
    ASSERT_EQ(stat(path.c_str(), &after), 0);
    EXPECT_EQ(std::tuple(after.st_mode & ALLPERMS, after.st_uid, after.st_gid), std::tuple(mode, owner, before.st_gid));
  }
}

class Frozen : public Files {
 protected:
  static std::string contents_of(const FrozenFile& file) {
    std::string text(file.size(), 0);
    file.read(0, std::as_writable_bytes(std::span(text)));
    return text;
  }

  // An old time, since a coarse clock may not tick between two writes.
  FrozenFile open() const {
    write_file(path, "first");
    fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(1));
    return FrozenFile(path);
  }

  void overwrite() const { OpenFile(path, O_WRONLY).write("other"); }

  const std::vector<std::function<void()>> writes{[this] { overwrite(); }, [this] { fs::resize_file(path, 2); }};
  const std::vector<std::function<void()>> harmless{[this] { fs::remove(path); }, [this] { write_file(path, "other"); },
                                                    [this] { fs::rename(path, folder.path() / "moved"); },
                                                    [this] { fs::permissions(path, fs::perms::owner_all); }};
};

TEST_F(Frozen, AFileGivesWhatItHeldOrAnError) {
  for (const auto& change : harmless) {
    const FrozenFile file = open();
    change();
    EXPECT_EQ(contents_of(file), "first");
  }
  for (const auto& change : writes) {
    FrozenFile file = open();
    change();
    EXPECT_ERROR(contents_of(file), path.string() + ": the file was written to");
    EXPECT_ERROR(file.take_snapshot(), "the file was written to");
  }
}

TEST_F(Frozen, SettingTheTimeBackHidesNoWrite) {
  const FrozenFile file = open();
  const auto time = fs::last_write_time(path);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));  // A tick of the coarsest clock.
  overwrite();
  fs::last_write_time(path, time);
  EXPECT_ERROR(contents_of(file), "the file was written to");
}

TEST_F(Frozen, ASnapshotOutlastsAnyWriteEvenWithNoRoomOnDisk) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  for (const rlimit limit : {usual, rlimit{1, usual.rlim_max}}) {
    for (const auto& change : writes) {
      FrozenFile file = open();
      setrlimit(RLIMIT_FSIZE, &limit);
      file.take_snapshot();
      setrlimit(RLIMIT_FSIZE, &usual);
      change();
      EXPECT_EQ(contents_of(file), "first");
      EXPECT_EQ(file_count(), 1);
    }
  }
}

TEST_F(Files, PipesAreWrittenAndRead) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  write_file(fmt::format("/dev/fd/{}", ends[1]), "through");
  close(ends[1]);
  EXPECT_EQ(read_file(fmt::format("/dev/fd/{}", ends[0]), 100), "through");
  close(ends[0]);
}

TEST_F(Files, UnwritablePlacesAreNamedBeforehand) {
  EXPECT_ERROR(check_writable(path / "inner"), "file/inner: cannot write in its folder: No such file");
  EXPECT_ERROR(check_writable(folder.path()), "found a folder");
  EXPECT_ERROR(write_file(folder.write("plain", "") / "inner", ""), "Not a directory");
  check_writable(path);
  EXPECT_FALSE(fs::exists(path));
}

TEST_F(Files, UnreadableFilesAreNamed) {
  EXPECT_ERROR(read_file(path, 100), path.string() + ": cannot open: No such file");
  EXPECT_ERROR(read_file(folder.path(), 100), "Is a directory");
  EXPECT_ERROR(read_file(folder.write("long", "12345"), 4), "long: expected at most 4 bytes");
  EXPECT_ERROR(read_file("/dev/zero", 100), "expected at most 100 bytes");
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_ERROR(read_json(path), "expected JSON, found nothing");
}

}  // namespace
}  // namespace floorline
