// Downloads: their place in the cache, their checks, and processes that want the same file.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fmt/core.h>
#include <atomic>
#include <csignal>
#include <future>
#include <latch>

#include "base/open_file.h"
#include "tests/weights/hub_fixture.h"
#include "weights/hub/folder_or_hub.h"

namespace {

constexpr int kRealFlock = -1;
std::atomic<int> flock_answer = kRealFlock;  // Or 0 where it does nothing, or the errno where it is unsupported.

}  // namespace

// Takes the C library's place in this program.
extern "C" int flock(int descriptor, int operation) noexcept {
  if (flock_answer == kRealFlock) return static_cast<int>(syscall(SYS_flock, descriptor, operation));
  errno = flock_answer;
  return flock_answer == 0 ? 0 : -1;
}

namespace floorline::test {
namespace {

TEST_F(Hub, DownloadsIntoTheLayoutOfTransformers) {
  std::vector<int64_t> reported;
  const auto files = open_model_files("owner/name", [&](std::string_view file, int64_t done, int64_t total) {
    EXPECT_EQ(file, "model.safetensors");
    EXPECT_EQ(total, weights().size());
    reported.push_back(done);
  });
  EXPECT_EQ(files->find("model.safetensors"), snapshot / "model.safetensors");
  EXPECT_EQ(files->find("tokenizer.json"), std::nullopt);
  EXPECT_EQ(files->lacks("tokenizer.json"), "owner/name has no tokenizer.json");

  EXPECT_EQ(read_file(snapshot / "model.safetensors", 1 << 20), weights());
  EXPECT_EQ(fs::read_symlink(snapshot / "model.safetensors"), fs::path("../../blobs") / kWeightsEtag);
  EXPECT_EQ(read_file(repository / "refs/main", 100), kCommit);
  EXPECT_THAT(partial_files(), IsEmpty());
  EXPECT_TRUE(std::ranges::is_sorted(reported));
  EXPECT_EQ(std::ranges::count(reported, weights().size()), 1);
}

TEST_F(Hub, AFailedDownloadResumesInTheNextRun) {
  answer_first("GET", {{.body = weights(), .sent_bytes = 100'000}, {.status = 403}});
  EXPECT_ERROR(fetch(), "cannot download model.safetensors");
  EXPECT_FALSE(fs::exists(snapshot / "model.safetensors"));
  server.take_requests();
  EXPECT_EQ(fetch(), weights());
  EXPECT_THAT(server.take_requests(), Contains(sends("Range: bytes=100000-")));
  EXPECT_THAT(partial_files(), IsEmpty());
}

TEST_F(Hub, AKilledDownloadResumes) {
  answer_download({.body = weights(), .sent_bytes = 100'000});
  const pid_t child = fork();
  if (child == 0) {
    error_of([] {
      open_model_files("owner/name", [](std::string_view, int64_t done, int64_t) {
        if (done > 0) raise(SIGKILL);
      })->find("model.safetensors");
    });
    _exit(0);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  ASSERT_TRUE(WIFSIGNALED(status));
  const fs::path partial = partial_files().at(0);
  const uintmax_t bytes = fs::file_size(partial);
  fs::last_write_time(partial, fs::last_write_time(partial) - std::chrono::hours(1));
  server.set_handler(mirror);
  EXPECT_EQ(fetch(), weights());
  EXPECT_THAT(server.take_requests(), Contains(sends(fmt::format("Range: bytes={}-", bytes))));
  EXPECT_THAT(partial_files(), IsEmpty());
}

TEST_F(Hub, RecoversFromAnyLeftoverPartialFile) {
  for (const std::string& leftover : {std::string("wrong"), weights(), weights() + "more"}) {
    fs::remove_all(repository);
    leave_partial(leftover);
    EXPECT_EQ(fetch(), weights());
  }
}

TEST_F(Hub, StartsOverWhereTheServerCannotResume) {
  leave_partial(weights().substr(0, 1000));
  answer_download({.body = weights()});
  EXPECT_EQ(fetch(), weights());
}

TEST_F(Hub, ABadDownloadIsDiscarded) {
  std::string changed = weights();
  changed[1234] ^= 1;
  const std::pair<Reply, const char*> cases[] = {{{.body = changed}, "checksum"},
                                                 {{.body = "short"}, "checksum"},
                                                 {{.body = weights() + "more"}, "more than the"},
                                                 {{502, {"Retry-After: 0"}, "Bad gateway"}, "HTTP 502"}};
  for (const auto& [reply, message] : cases) {
    fs::remove_all(repository);
    answer_download(reply);
    EXPECT_THAT(error_of([] { fetch(); }), AllOf(HasSubstr("download model.safetensors"), HasSubstr(message)));
    EXPECT_FALSE(fs::exists(repository / "blobs" / kWeightsEtag));
    server.set_handler(mirror);
    EXPECT_EQ(fetch(), weights());
  }
}

TEST_F(Hub, ChecksASmallFileAgainstItsGitBlobId) {
  answer_all({200, {header("X-Repo-Commit", kCommit), header("ETag", kConfigEtag)}, "[]\n"});
  EXPECT_ERROR(fetch("config.json"), "checksum");
}

TEST_F(Hub, RestoresADeletedBlobOrLink) {
  fetch();
  fs::remove(repository / "blobs" / kWeightsEtag);
  EXPECT_EQ(fetch(), weights());
  fs::remove(snapshot / "model.safetensors");
  server.take_requests();
  EXPECT_EQ(fetch(), weights());
  EXPECT_EQ(std::ranges::count_if(server.take_requests(), downloads_weights), 0);
}

// Each has its own descriptor for the lock, as separate processes do.
TEST_F(Hub, SeveralAtOnceDownloadOnce) {
  std::vector<std::future<std::string>> results(4);
  for (auto& result : results) result = std::async(std::launch::async, [] { return fetch(); });
  for (auto& result : results) EXPECT_EQ(result.get(), weights());
  EXPECT_EQ(std::ranges::count_if(server.take_requests(), downloads_weights), 1);
}

TEST_F(Hub, SeveralAtOnceSucceedWithoutLocks) {
  constexpr int kProcesses = 4;
  for (const int answer : {0, ENOSYS, ENOLCK}) {
    flock_answer = answer;
    for (int round = 0; round < 5; ++round) {
      fs::remove_all(repository);
      std::latch all_downloading(kProcesses);
      const auto download = [&] {
        bool has_arrived = false;
        const auto files = open_model_files("owner/name", [&](std::string_view, int64_t, int64_t) {
          if (!std::exchange(has_arrived, true)) all_downloading.arrive_and_wait();
        });
        return read_file(files->find("model.safetensors").value(), 1 << 20);
      };
      std::vector<std::future<std::string>> results(kProcesses);
      for (auto& result : results) result = std::async(std::launch::async, download);
      for (auto& result : results) EXPECT_NO_THROW(EXPECT_TRUE(result.get() == weights()));
      EXPECT_TRUE(fs::is_symlink(snapshot / "model.safetensors"));
      EXPECT_THAT(partial_files(), IsEmpty());
    }
  }
  flock_answer = kRealFlock;
}

TEST_F(Hub, AGroupCanShareTheLocks) {
  const mode_t earlier = umask(077);
  fetch();
  umask(earlier);
  const fs::path lock = home.path() / fmt::format("hub/.locks/models--owner--name/{}.lock", kWeightsEtag);
  EXPECT_EQ(fs::status(lock).permissions(), fs::perms{0664});
}

TEST_F(Hub, GoesOnWithoutAStalledHolderOfTheLock) {
  set("HF_HUB_DOWNLOAD_TIMEOUT", "1");
  const OpenFile lock(home.write(fmt::format("hub/.locks/models--owner--name/{}.lock", kWeightsEtag), ""), O_RDWR);
  ASSERT_EQ(flock(lock.descriptor(), LOCK_EX), 0);
  EXPECT_EQ(fetch(), weights());
}

}  // namespace
}  // namespace floorline::test
