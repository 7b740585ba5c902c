// Failures that pass.
#include <fmt/core.h>

#include "tests/weights/hub_fixture.h"
#include "weights/hub/retries.h"

namespace floorline::test {
namespace {

TEST_F(Hub, RetriesEachRequestAfterEachPassingStatus) {
  const std::string file = fmt::format(" /owner/name/resolve/{}/model.safetensors", kCommit);
  for (const std::string& request : {std::string("HEAD /owner/name/resolve/main/"), "HEAD" + file, "GET" + file}) {
    fs::remove_all(repository);
    answer_first(request, {busy(408), busy(429), busy(500), busy(503), busy(504)});
    EXPECT_EQ(fetch(), weights()) << request;
    EXPECT_THAT(server.take_requests(), SizeIs(3 + 5)) << request;
  }
}

TEST_F(Hub, WaitsAsLongAsRetryAfterSays) {
  answer_first("HEAD", {{429, {"Retry-After: 1"}}});
  EXPECT_THAT(pauses_in([] { EXPECT_EQ(fetch(), weights()); }), ElementsAre(1));
}

TEST_F(Hub, PausesAfterABare503OrADroppedConnection) {
  for (const Reply& failure : {Reply{.status = 503}, Reply{.hangs_up = true}}) {
    fs::remove_all(repository);
    answer_first("HEAD", {failure, failure, failure});
    EXPECT_THAT(pauses_in([] { EXPECT_EQ(fetch(), weights()); }), ElementsAre(0.5, 1, 2));
  }
}

TEST_F(Hub, StopsAfterSixTriesOrWhereThePauseIsTooLong) {
  answer_all(busy(503));
  EXPECT_ERROR(fetch(), "is failing (HTTP 503)");
  EXPECT_THAT(server.take_requests(), SizeIs(6));
  answer_all({429, {"Retry-After: 3600"}});
  EXPECT_ERROR(fetch(), "asks for a pause of 3600 s");
  EXPECT_THAT(server.take_requests(), SizeIs(1));
  answer_all({.status = 403});
  EXPECT_ERROR(fetch(), "denies access");
  EXPECT_THAT(server.take_requests(), SizeIs(1));
}

TEST_F(Hub, ACutOffOrStalledDownloadResumes) {
  set("HF_HUB_DOWNLOAD_TIMEOUT", "1");
  for (const bool stalls : {false, true}) {
    fs::remove_all(repository);
    answer_first("GET", {{.body = weights(), .sent_bytes = 50, .stalls = stalls}});
    EXPECT_EQ(fetch(), weights());
    EXPECT_THAT(server.take_requests(), Contains(sends("Range: bytes=50-")));
  }
}

TEST_F(Hub, ProgressRenewsTheTriesAndRepeatedBytesDoNot) {
  const std::vector<Reply> cut_off{busy(503), busy(503), busy(503),
                                   busy(503), busy(503), {.body = weights(), .sent_bytes = 50}};
  answer_first("GET", cut_off);
  EXPECT_EQ(fetch(), weights());

  fs::remove_all(repository);
  leave_partial(weights().substr(0, 50));
  answer_first("GET", cut_off);
  EXPECT_ERROR(fetch(), "Run again to resume");
}

TEST(RequestedWait, ReadsEachForm) {
  using std::chrono::seconds;
  const auto wait = [](const char* name, const char* value) { return hub::requested_wait({429, {{name, value}}}); };
  EXPECT_EQ(wait("retry-after", "12"), seconds(12));
  EXPECT_EQ(wait("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"), seconds(0));
  EXPECT_GT(wait("retry-after", "Fri, 31 Dec 2999 23:59:59 GMT"), hub::Retries::kLongestWait);
  EXPECT_GT(wait("retry-after", "99999999999999999999999"), hub::Retries::kLongestWait);
  EXPECT_EQ(wait("retry-after", "soon"), std::nullopt);
  EXPECT_EQ(wait("ratelimit", "\"resolvers\"; r=0; t=55"), seconds(56));
  EXPECT_EQ(wait("ratelimit", "\"resolvers\";r=7;t=55"), std::nullopt);
}

}  // namespace
}  // namespace floorline::test
