// Which commit a name stands for, when branches move and the hub comes and goes.
#include <fmt/core.h>

#include "tests/weights/curl_time_limits.h"
#include "tests/weights/hub_fixture.h"
#include "weights/hub/folder_or_hub.h"
#include "weights/hub/settings.h"

namespace floorline::test {
namespace {

// A cache with `before`, of a repository whose main branch then moves to `after`.
class MovedBranch : public Hub {
 protected:
  void move(const Commits::Files& before, const Commits::Files& after) {
    commits = {.files = {{kCommit, before}, {kLaterCommit, after}}};
    server.set_handler(commits);
    const auto files = open_model_files("owner/name");
    for (const auto& file : before) files->find(file.first);
    files->find("tokenizer.json");
    commits.main = kLaterCommit;
    server.set_handler(commits);
    server.take_requests();
  }

  // All of them are to come from `commit`, with no request.
  void expect_offline(const char* commit) {
    set("HF_HUB_OFFLINE", "1");
    const auto files = open_model_files("owner/name");
    EXPECT_EQ(files->commit(), commit);
    for (const auto& [file, contents] : commits.files.at(commit))
      EXPECT_TRUE(read_file(files->find(file).value(), 100 << 20) == contents) << file;
    set("HF_HUB_OFFLINE", "");
  }

  Commits commits;
  const Commits::Files old_model{{"config.json", "{}"}, {"model.safetensors", "old"}, {"1_Pooling/config.json", "a"}};
  const Commits::Files new_model{{"config.json", "{}"}, {"model.safetensors", "new"}, {"1_Pooling/config.json", "b"}};
};

TEST_F(MovedBranch, GivesTheNewCommitAndDownloadsOnlyWhatChanged) {
  move(old_model, new_model);
  EXPECT_EQ(fetch(), "new");
  EXPECT_EQ(open_model_files("owner/name")->commit(), kLaterCommit);
  EXPECT_THAT(server.take_requests(), Contains(sends("GET /")).Times(2));
  EXPECT_EQ(fetch("model.safetensors", fmt::format("owner/name@{}", kCommit)), "old");
}

TEST_F(MovedBranch, ARunThatNeedsOneFileLeavesAllForOfflineUse) {
  move(old_model, new_model);
  fetch("config.json");
  expect_offline(kLaterCommit);
  set("HF_HUB_OFFLINE", "1");
  EXPECT_FALSE(open_model_files("owner/name")->may_have("tokenizer.json"));
}

TEST_F(MovedBranch, FollowsFilesThatWereAddedConvertedOrSharded) {
  const Commits::Files pickled{{"config.json", "{}"}, {"pytorch_model.bin", "pickle"}};
  const Commits::Files converted{{"config.json", "{}"}, {"model.safetensors", "new"}, {"tokenizer.json", "added"}};
  const Commits::Files sharded{
      {"config.json", "{}"},
      {"model.safetensors.index.json", R"({"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}})"},
      {"1.safetensors", "a"},
      {"2.safetensors", "b"}};
  for (const auto& [before, after] : {std::pair(pickled, converted), {old_model, sharded}, {sharded, converted}}) {
    fs::remove_all(repository);
    move(before, after);
    open_model_files("owner/name");
    expect_offline(kLaterCommit);
  }
}

TEST_F(MovedBranch, AFailureAtAnyRequestLeavesTheOldCommitWhole) {
  bool has_moved = false;
  for (int answered = 0; !has_moved; ++answered) {
    ASSERT_LT(answered, 20);
    fs::remove_all(repository);
    move(old_model, new_model);
    server.set_handler([usual = commits, left = answered](const Request& request) mutable {
      return left-- > 0 ? usual(request) : busy(503);
    });
    const auto files = open_model_files("owner/name");
    has_moved = files->commit() == kLaterCommit;
    EXPECT_EQ(files->why_outdated().find(kLaterCommit) != std::string::npos, answered > 0 && !has_moved);
    for (const auto& [file, contents] : has_moved ? new_model : old_model)
      EXPECT_EQ(read_file(files->find(file).value(), 100), contents);
    expect_offline(has_moved ? kLaterCommit : kCommit);
  }
}

TEST_F(MovedBranch, TheReferenceStaysWhereTheNewCommitHasNoWeights) {
  move(old_model, {{"config.json", "{}"}, {"pytorch_model.bin", "pickle"}});
  EXPECT_FALSE(open_model_files("owner/name")->find("model.safetensors"));
  expect_offline(kCommit);
}

TEST_F(MovedBranch, AnotherFrameworksChangedWeightsAreLeftAndKeepTheReference) {
  Commits::Files before = old_model;
  before["model.onnx"] = "old export";
  move(before, new_model);
  answer_first(fmt::format("HEAD /owner/name/resolve/{}/model.onnx", kLaterCommit),
               {{302, {header("X-Repo-Commit", kLaterCommit), "X-Linked-Etag: large", "X-Linked-Size: 1000000000"}}},
               commits);
  EXPECT_EQ(fetch(), "new");
  EXPECT_THAT(server.take_requests(), Contains(sends("model.onnx")).Times(1));
  expect_offline(kCommit);
}

TEST_F(Hub, TheCheckIsOneShortRequest) {
  cache("models--owner--name", {"model.safetensors"});
  set("HF_HUB_ETAG_TIMEOUT", "1500000000");
  const Reply redirect{307, {"Location: /small", header("X-Repo-Commit", kCommit)}};
  for (const Reply& reply : {Reply{.silent = true}, {.hangs_up = true}, {429, {"Retry-After: 5"}}, {401}, redirect}) {
    answer_all(reply);
    take_time_limits_ms();
    EXPECT_THAT(pauses_in([] { EXPECT_EQ(fetch(), "cached"); }), IsEmpty());
    EXPECT_THAT(take_time_limits_ms(), ElementsAre(700));
    EXPECT_THAT(server.take_requests(), SizeIs(1));
  }
}

TEST_F(Hub, EtagTimeoutOnlyShortensTheCheck) {
  using std::chrono::milliseconds;
  const std::pair<const char*, int> cases[] = {{"0.25", 250}, {"1", 700}, {"1e999", 700}, {"0", 700}, {"nan", 700}};
  for (const auto& [value, limit_ms] : cases) {
    set("HF_HUB_ETAG_TIMEOUT", value);
    EXPECT_EQ(hub::metadata_timeout(milliseconds(700)), milliseconds(limit_ms)) << value;
  }
}

TEST_F(Hub, AFileOfAnotherCommitIsRefused) {
  const auto files = open_model_files("owner/name");
  answer_all({200, {header("X-Repo-Commit", kLaterCommit), header("ETag", kConfigEtag)}, "{}\n"});
  EXPECT_ERROR(files->find("config.json"), "does not offer config.json at commit");
}

TEST_F(Hub, TakesARevision) {
  EXPECT_EQ(fetch("config.json", "owner/name@refs/pr/1"), "{}\n");
  EXPECT_EQ(server.take_requests().front().path, "/owner/name/resolve/refs%2Fpr%2F1/config.json");
  EXPECT_EQ(read_file(repository / "refs/refs/pr/1", 100), kCommit);
  EXPECT_EQ(fetch("config.json", fmt::format("owner/name@{}", kCommit)), "{}\n");
  EXPECT_THAT(server.take_requests(), IsEmpty());
  EXPECT_ERROR(open_model_files(fmt::format("owner/name@{}", kLaterCommit)), "in place of");
}

TEST_F(Hub, FindsAShortNameUnderEitherFolder) {
  cache("models--gpt2", {"config.json"});
  cache("models--google-bert--bert-base-uncased", {"config.json"});
  for (const char* model : {"gpt2", "openai-community/gpt2", "bert-base-uncased", "google-bert/bert-base-uncased"})
    EXPECT_EQ(fetch("config.json", model), "cached") << model;
  EXPECT_THAT(server.take_requests(), Each(sends("HEAD /")));
  EXPECT_EQ(fetch("config.json", "someone/gpt2"), "{}\n");
}

TEST_F(Hub, OneFolderHasTheFilesOfBothSpellings) {
  cache("models--gpt2", {"config.json"});
  cache("models--openai-community--gpt2", {"model.safetensors", "1_Pooling/config.json"});
  const auto names = {"config.json", "model.safetensors", "1_Pooling/config.json"};
  for (const char* model : {"gpt2", "openai-community/gpt2"}) {
    const auto files = open_model_files(model);
    for (const char* file : names) files->find(file);
    server.take_requests();
    for (const char* file : names) EXPECT_EQ(fetch(file, files->folder()), "cached") << model << ' ' << file;
    EXPECT_EQ(open_model_files(files->folder())->commit(), "");
    EXPECT_THAT(server.take_requests(), IsEmpty());
  }
}

TEST_F(Hub, OfTwoSpellingsTheCurrentOrTheOneWithWeightsIsUsed) {
  cache("models--gpt2", {"config.json"}, kLaterCommit);
  cache("models--openai-community--gpt2", {"config.json", "model.safetensors"});
  set("HF_HUB_OFFLINE", "1");
  EXPECT_EQ(open_model_files("gpt2")->commit(), kCommit);
  set("HF_HUB_OFFLINE", "");
  cache("models--gpt2", {"model.safetensors"}, kLaterCommit);
  EXPECT_EQ(open_model_files("gpt2")->commit(), kCommit);
  EXPECT_THAT(server.take_requests(), SizeIs(1));
}

}  // namespace
}  // namespace floorline::test
