// Names, tokens and settings, and the hub's refusals.
#include <fmt/core.h>

#include "tests/weights/hub_fixture.h"
#include "weights/checkpoint.h"
#include "weights/hub/folder_or_hub.h"
#include "weights/hub/settings.h"

namespace floorline::test {
namespace {

TEST_F(Hub, FollowsTheRealHubsRedirectsAndKeepsTheTokenFromOtherHosts) {
  LoopbackServer storage(weights_in_range);
  server.set_handler([&](const Request& request) -> Reply {
    const std::string commit = header("X-Repo-Commit", kCommit);
    if (request.path.starts_with("/old/")) return {307, {"Location: /owner/" + request.path.substr(5)}, "moved"};
    if (request.path == "/small") return {200, {"ETag: \"storage\""}, "{}\n"};
    if (request.path.ends_with("/config.json"))
      return {307, {"Location: /small", commit, header("X-Linked-Etag", kConfigEtag)}, "moved"};
    if (!is_for_weights(request)) return {404, {"X-Error-Code: EntryNotFound", commit}};
    return {302,
            {header("Location", storage.url() + "/large"), commit, "ETag: \"pointer\"",
             header("X-Linked-Etag", kWeightsEtag), header("X-Linked-Size", std::to_string(weights().size()))},
            "moved"};
  });
  set("HF_TOKEN", "hf_secret");
  repository = home.path() / "hub/models--old--name";
  leave_partial(weights().substr(0, 1000));

  EXPECT_EQ(fetch("config.json", "old/name"), "{}\n");
  EXPECT_EQ(fetch("model.safetensors", "old/name"), weights());
  EXPECT_FALSE(open_model_files("old/name")->has("vocab.txt"));
  EXPECT_TRUE(fs::exists(repository / "blobs" / kConfigEtag));
  EXPECT_THAT(server.take_requests(), Each(sends("Authorization: Bearer hf_secret\r\n")));
  EXPECT_THAT(storage.take_requests(), ElementsAre(AllOf(Not(sends("hf_secret")), sends("bytes=1000-"))));
}

TEST_F(Hub, ReadsTheTokenFileAndNeverPrintsASecret) {
  home.write("token", "hf_secret\r\n");
  answer_all({.status = 401});
  EXPECT_THAT(error_of([] { fetch(); }), AllOf(HasSubstr("HF_TOKEN"), Not(HasSubstr("secret"))));
  EXPECT_THAT(server.take_requests(), Contains(sends("Bearer hf_secret\r\n")));
  set("HF_ENDPOINT", std::string(server.url()).insert(sizeof("http://") - 1, "user:secret@"));
  EXPECT_THAT(error_of([] { fetch(); }), AllOf(HasSubstr("hub at 127.0.0.1"), Not(HasSubstr("secret"))));
}

TEST_F(Hub, SendsNoTokenIfImplicitOnesAreDisabled) {
  set("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
  home.write("token", "hf_secret");
  EXPECT_EQ(fetch(), weights());
  set("HF_TOKEN", "hf_secret");
  EXPECT_EQ(fetch("config.json"), "{}\n");
  EXPECT_THAT(server.take_requests(), AllOf(Not(IsEmpty()), Each(Not(sends("Authorization")))));
  answer_all({.status = 401});
  EXPECT_ERROR(open_model_files("owner/private"), "unset HF_HUB_DISABLE_IMPLICIT_TOKEN");
}

TEST_F(Hub, ExplainsEachRefusal) {
  const std::pair<Reply, const char*> cases[] = {
      {{401}, "has no such model, or it is private (HTTP 401)"},
      {{401, {"X-Error-Code: GatedRepo"}}, "Accept its terms"},
      {{403}, "denies access"},
      {{404}, "has no such model (HTTP 404)"},
      {{404, {"X-Error-Code: RevisionNotFound"}}, "has no revision \"main\""},
      {busy(429), "is limiting requests"},
      {busy(500), "is failing (HTTP 500)"},
      {{418}, "unexpected answer (HTTP 418)"},
      {{200, {}, "<html>Sign in to this network</html>"}, "named no commit"},
      {{302, {"Location: /again"}}, "redirects"},
  };
  for (const auto& [reply, message] : cases) {
    answer_all(reply);
    EXPECT_THAT(error_of([] { fetch(); }), AllOf(HasSubstr("owner/name is not a folder"), HasSubstr(message)));
  }
  EXPECT_FALSE(fs::exists(home.path() / "hub"));
}

TEST_F(Hub, SaysWhenTheHubCannotBeReached) {
  set("HF_HUB_OFFLINE", "TRUE");
  EXPECT_ERROR(fetch(), "the hub cannot be reached in offline mode");
  EXPECT_THAT(server.take_requests(), IsEmpty());

  set("HF_HUB_OFFLINE", "0");
  const LoopbackPort closed;
  set("HF_ENDPOINT", closed.url());
  EXPECT_THAT(pauses_in([] { EXPECT_ERROR(fetch(), "cannot be reached"); }), IsEmpty());
}

TEST_F(Hub, APickleIsNotDownloaded) {
  server.set_handler([](Request request) {
    if (is_for_weights(request)) return Reply{.status = 404};
    if (request.path.ends_with("/pytorch_model.bin")) request.path = "/model.safetensors";
    return mirror(request);
  });
  EXPECT_ERROR(open_checkpoint(*open_model_files("owner/name"), "bert"), "To convert it");
  EXPECT_THAT(server.take_requests(), Each(Not(sends("GET /owner/"))));
}

TEST_F(Hub, RepliesAndNamesCannotLeadOutsideTheCache) {
  answer_all({200, {"X-Repo-Commit: ../../../outside", header("ETag", kConfigEtag)}, "{}\n"});
  EXPECT_ERROR(fetch("config.json"), "named no commit");
  answer_all({200, {header("X-Repo-Commit", kCommit), "ETag: \"../../../outside\""}, "{}\n"});
  EXPECT_ERROR(fetch("config.json"), "no valid ETag");
  EXPECT_ERROR(fetch("../../../../outside"), "not the name of a file in a repository");
  EXPECT_FALSE(fs::exists(home.path() / "outside"));
}

TEST_F(Hub, APathIsNeverSentToTheHub) {
  for (const char* model :
       {"", "/no/such", "./no-such", "../no-such", "a/b/c", "no-such/", "~/no-such", "a b", "a--b", "a/b@", "a/b@../x"})
    EXPECT_ERROR(open_model_files(model), "no such folder");
  EXPECT_ERROR(open_model_files(home.write("config.json", "{}")), "found a file");
  EXPECT_THAT(server.take_requests(), IsEmpty());
}

TEST_F(Hub, NamesACacheThatCannotBeWritten) {
  set("HF_HUB_CACHE", home.write("file", ""));
  EXPECT_ERROR(fetch(), "cannot write to the Hugging Face cache");
}

TEST_F(Hub, TheFirstVariableSetGivesTheCache) {
  set("HF_HOME", "");
  set("XDG_CACHE_HOME", "");
  const std::array<const char*, 3> rising[] = {{"HOME", "/a", "/a/.cache/huggingface/hub"},
                                               {"XDG_CACHE_HOME", "/b", "/b/huggingface/hub"},
                                               {"HF_HOME", "~/c", "/a/c/hub"},
                                               {"HUGGINGFACE_HUB_CACHE", "/d", "/d"},
                                               {"HF_HUB_CACHE", "/e", "/e"}};
  for (const auto& [variable, value, root] : rising) {
    set(variable, value);
    EXPECT_EQ(hub::cache_root(), root);
  }
}

}  // namespace
}  // namespace floorline::test
