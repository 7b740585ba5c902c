// Files that a model lacks, and what is recorded of them.
#include <fmt/core.h>

#include "tests/weights/hub_fixture.h"
#include "weights/checkpoint.h"
#include "weights/hub/folder_or_hub.h"

namespace floorline::test {
namespace {

using Manner = Commits::Manner;

constexpr const char* kCased = "tokenizer_config.json";
constexpr const char* kRareFiles[] = {"modules.json", "generation_config.json", "2_Dense/model.safetensors"};

Commits served_by(Manner manner) {
  const Commits::Files files{
      {"config.json", "{}"}, {"model.safetensors", "weights"}, {kCased, "cased"}, {"1_Pooling/config.json", "mean"}};
  return {.files = {{kCommit, files}}, .manner = manner};
}

void expect_usual_files(const std::string& model = "owner/name") {
  const auto files = open_model_files(model);
  EXPECT_TRUE(files->find("model.safetensors"));
  EXPECT_EQ(read_file(files->find("1_Pooling/config.json").value(), 100), "mean");
  for (const char* file : kRareFiles) EXPECT_FALSE(files->find(file) || files->may_have(file)) << file;
}

std::string asking_for(const char* file) { return fmt::format("HEAD /owner/name/resolve/{}/{}", kCommit, file); }

TEST_F(Hub, OnlyEntryNotFoundWithTheCommitIsMarkedAbsent) {
  const std::string code = "X-Error-Code: EntryNotFound", commit = header("X-Repo-Commit", kCommit);
  const std::pair<Reply, bool> cases[] = {{{404}, false},
                                          {{404, {code}}, false},
                                          {{404, {commit}}, false},
                                          {{404, {code, header("X-Repo-Commit", kLaterCommit)}}, false},
                                          {{404, {code, commit}}, true}};
  for (const auto& [reply, is_marked] : cases) {
    fs::remove_all(repository);
    answer_first(asking_for(kCased), {reply, reply});
    EXPECT_FALSE(open_model_files("owner/name")->has(kCased));
    EXPECT_EQ(fs::exists(repository / ".no_exist" / kCommit / kCased), is_marked);
  }
}

TEST_F(Hub, OneStray404ChangesNothing) {
  for (const Manner manner : {Manner::kHub, Manner::kMirrorWithLists, Manner::kPlainMirror}) {
    fs::remove_all(repository);
    answer_first(asking_for(kCased), {{404}}, served_by(manner));
    EXPECT_EQ(fetch(kCased), "cased");
    EXPECT_FALSE(fs::exists(repository / ".no_exist"));
  }
}

TEST_F(Hub, AListedFileThatIsNotServedIsAnError) {
  answer_first(asking_for(kCased), {{404}, {404}}, served_by(Manner::kMirrorWithLists));
  EXPECT_ERROR(fetch(kCased), "lists tokenizer_config.json, but does not serve it");
  EXPECT_EQ(fetch(kCased), "cased");
}

TEST_F(Hub, APlainMirrors404sLapse) {
  const Commits usual = served_by(Manner::kPlainMirror);
  answer_first(asking_for(kCased), {{404}, {404}}, usual);
  EXPECT_FALSE(open_model_files("owner/name")->has(kCased));
  EXPECT_TRUE(open_model_files("owner/name")->has(kCased));

  answer_first(asking_for(kCased), {{404}, {404}}, usual);
  EXPECT_FALSE(open_model_files("owner/name")->has(kCased));
  EXPECT_FALSE(open_model_files("owner/name")->has(kCased));
  const fs::path record = repository / ".floorline" / kCommit / kCased;
  fs::last_write_time(record, fs::last_write_time(record) - std::chrono::minutes(61));
  EXPECT_EQ(fetch(kCased), "cased");
}

TEST_F(Hub, OneMirrorsListDoesNotBindAnotherHost) {
  Commits partial = served_by(Manner::kMirrorWithLists);
  partial.files[kCommit].erase(kCased);
  server.set_handler(partial);
  EXPECT_FALSE(open_model_files("owner/name")->has(kCased));
  const LoopbackServer other(served_by(Manner::kHub));
  set("HF_ENDPOINT", other.url());
  EXPECT_EQ(fetch(kCased), "cased");
}

TEST_F(Hub, AWarmCacheCostsOneRequestAndNoneForACommitOrOffline) {
  for (const Manner manner : {Manner::kHub, Manner::kMirrorWithLists, Manner::kPlainMirror}) {
    fs::remove_all(repository);
    server.set_handler(served_by(manner));
    expect_usual_files();
    if (manner == Manner::kPlainMirror) expect_usual_files();
    server.take_requests();

    expect_usual_files();
    EXPECT_THAT(server.take_requests(), ElementsAre(sends("HEAD /owner/name/resolve/main/config.json")));
    expect_usual_files(fmt::format("owner/name@{}", kCommit));
    set("HF_HUB_OFFLINE", "1");
    expect_usual_files();
    set("HF_HUB_OFFLINE", "");
    EXPECT_THAT(server.take_requests(), IsEmpty());
  }
}

TEST_F(Hub, AWarmCacheOutlivesTheHubWhateverItsManner) {
  for (const Manner manner : {Manner::kHub, Manner::kMirrorWithLists, Manner::kPlainMirror}) {
    fs::remove_all(repository);
    server.set_handler(served_by(manner));
    expect_usual_files();
    server.take_requests();
    answer_all(busy(503));
    expect_usual_files();
    EXPECT_THAT(server.take_requests(), SizeIs(1));
  }
}

TEST_F(Hub, ReadsTheListOfFilesThatHuggingfaceHubCached) {
  cache("models--owner--name", {"config.json"});
  set("HF_HUB_OFFLINE", "1");
  const fs::path tree = home.write(fmt::format("hub/models--owner--name/trees/{}.json", kCommit),
                                   R"({"format_version": 1, "files": {"config.json": {}, "modules.json": {}}})");
  EXPECT_FALSE(open_model_files("owner/name")->may_have("tokenizer.json"));
  EXPECT_TRUE(open_model_files("owner/name")->may_have("modules.json"));
  for (const char* damaged : {"{", "[]", R"({"format_version": 2, "files": {"config.json": {}}})"}) {
    write_file(tree, damaged);
    EXPECT_TRUE(open_model_files("owner/name")->may_have("tokenizer.json")) << damaged;
  }
}

TEST_F(Hub, AnUnknownFileIsInDoubtWhileTheHubIsAway) {
  cache("models--owner--name", {"config.json", "model.safetensors"});
  answer_all(busy(503));
  const auto files = open_model_files("owner/name");
  for (const char* file : kRareFiles) EXPECT_TRUE(!files->find(file) && files->may_have(file));
  EXPECT_THAT(files->lacks("tokenizer"), AllOf(HasSubstr("the cache has no tokenizer"), HasSubstr("HTTP 503")));
  EXPECT_THAT(server.take_requests(), SizeIs(3));
  EXPECT_FALSE(fs::exists(repository / ".no_exist") || fs::exists(repository / ".floorline"));
}

TEST_F(Hub, AFailedCheckDoesNotKeepAMissingFileAway) {
  cache("models--owner--name", {"config.json", "model.safetensors"});
  answer_first("HEAD", {busy(503), busy(503)}, served_by(Manner::kHub));
  EXPECT_EQ(fetch(kCased), "cased");
}

TEST_F(Hub, AFailureInTheFirstDownloadIsNotAMissingFile) {
  const auto files = open_model_files("owner/name");
  answer_all(busy(500));
  EXPECT_ERROR(files->find("tokenizer_config.json"), "cannot download tokenizer_config.json");
}

TEST_F(Hub, AMirrorWithoutTheModelMarksNoFileAbsent) {
  cache("models--owner--name", {"config.json"});
  answer_all({.status = 404});
  EXPECT_ERROR(open_checkpoint(*open_model_files("owner/name"), "bert"), "does not have commit");
  server.set_handler(mirror);
  EXPECT_EQ(fetch(), weights());
}

}  // namespace
}  // namespace floorline::test
