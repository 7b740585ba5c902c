#include <floorline/floorline.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "tests/support/files.h"

namespace {

using floorline::ErrorKind;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Measuring : public testing::Test {
 protected:
  Measuring() { setenv("FLOORLINE_CACHE", cache_.path().c_str(), 1); }

  static floorline::Request once(std::map<std::string, std::string> options = {}) {
    options.insert({{"device", "cpu"}, {"threads", "1"}, {"warmup", "0"}, {"runs", "1"}, {"tune", "off"}});
    return {.models = {floorline::test::fixture("tiny-bert")}, .options = options};
  }

  static floorline::Error refusal_of(const floorline::Request& request) {
    try {
      floorline::profile(request);
    } catch (const floorline::Error& error) {
      return error;
    }
    return floorline::Error("(no error)");
  }

 private:
  floorline::test::ScratchFolder cache_;
};

TEST_F(Measuring, AProfileHasTheModelsLayersAndTheCommandsOutputs) {
  floorline::Request request = once({{"fuse", "off"}});
  request.texts = {{"the cat", "sat"}, {"a", "b"}};
  const floorline::Result result = floorline::profile(request);
  ASSERT_EQ(result.points.size(), 1);
  const floorline::Result::Point& point = result.points[0];
  EXPECT_EQ(point.batch, 2);
  EXPECT_GT(point.latency_us, 0);
  EXPECT_GT(point.floor_us, 0);

  int64_t params = 0;
  for (const floorline::Result::Layer& layer : point.layers)
    if (layer.name.find('.') == std::string::npos) params += layer.params;
  EXPECT_EQ(params, floorline::Model(request.models[0], {.device = "cpu"}).info().params);

  const nlohmann::json document = nlohmann::json::parse(result.json);
  EXPECT_EQ(document.at("fuse"), "off");
  EXPECT_EQ(document.at("layers").size(), point.layers.size());
  EXPECT_EQ(document.at("latency_us").at("median"), point.latency_us);
  EXPECT_THAT(result.text, AllOf(HasSubstr("fuse off"), HasSubstr("total")));
}

TEST_F(Measuring, ASweepGoesOnPastAPointThatIsTooLarge) {
  floorline::Request request = once({{"dtype", "fp32,bf16"}});
  request.batch = {1 << 30, 2};
  request.seq = {4};
  std::vector<std::tuple<std::string, int64_t, bool>> found;
  for (const floorline::Result::Point& point : floorline::bench(request).points) {
    found.emplace_back(point.dtype, point.batch, point.latency_us > 0);
    EXPECT_EQ(point.error.empty(), point.batch == 2);
  }
  EXPECT_EQ(found, (decltype(found){
                       {"fp32", 1 << 30, false}, {"fp32", 2, true}, {"bf16", 1 << 30, false}, {"bf16", 2, true}}));
}

TEST_F(Measuring, ARefusalHasAKindAndNamesKeywords) {
  for (const auto& [keyword, word, kind, message] :
       {std::tuple("top_kk", "5", ErrorKind::kUsage, "Did you mean `top_k`?"),
        {"fuse", "maybe", ErrorKind::kUsage, "`fuse`: expected on|off"},
        {"seed", "3", ErrorKind::kUsage, "`seed` has no effect"},
        {"output", "a.json", ErrorKind::kUsage, "`output` is only for the floorline command"},
        {"batch", "1073741824", ErrorKind::kTooLarge, "smaller batch"},
        {"launch", "graph", ErrorKind::kFailure, "`launch` graph has no effect"}}) {
    const floorline::Error error = refusal_of(once({{keyword, word}}));
    EXPECT_EQ(error.kind(), kind) << keyword;
    EXPECT_THAT(error.what(), AllOf(HasSubstr(message), Not(HasSubstr("--"))));
  }
  EXPECT_EQ(refusal_of({}).kind(), ErrorKind::kUsage);
}

}  // namespace
