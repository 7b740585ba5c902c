#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/keywords.h"
#include "bench/request/options.h"

namespace floorline {
namespace {

// Between them, these are a value for every option.
const Words kWords{"on",      "off",  "3",    "0.25",   "cuda:1", "bf16",           "ragged",
                   "compute", "none", "2/4",  "stream", "cached", "frozen",         "csv",
                   "kernels", "op",   "time", "hta",    "events", "\xFF/not UTF-8", "masked-lm"};

// Else a worker would run with another setting than its sweep records.
RC_GTEST_PROP(Request, EveryOptionReachesAWorker, ()) {
  Request request{.command = kCommandNames[*rc::gen::inRange<size_t>(0, kCommandNames.size())].second,
                  .models = {"a b", "\xFF"}};
  for (const Option& option : options_of(request)) {
    const Words usual = option.get();
    const size_t first = *rc::gen::inRange<size_t>(0, kWords.size());
    for (size_t i = 0; i < kWords.size() && option.get() == usual; ++i) {
      try {
        set_option(request, option.flag, {kWords[(first + i) % kWords.size()]});
      } catch (const Error& error) {
        RC_ASSERT(error.kind() == ErrorKind::kUsage);
      }
    }
    RC_ASSERT(option.get() != usual);
  }

  const Request received = request_from(Json::parse(to_text(request_json(request))));
  RC_ASSERT(received.models == request.models);
  for (const Option& option : options_of(request)) RC_ASSERT(option_words(received, option.flag) == option.get());
}

TEST(Request, EverySettingThatAResultRecordsIsAnOption) {
  for (const std::string name : kSettings) EXPECT_NO_THROW(option_words({}, "--" + name)) << name;
}

TEST(Keywords, TakeThePlaceOfFlagsAndOfNothingElse) {
  EXPECT_EQ(with_keywords("--top-k 0: lower --max-new-tokens, or (--seq)."),
            "`top_k` 0: lower `max_new_tokens`, or (`seq`).");
  for (const char* plain : {"models--a--b/x", "a -- b", "| --- |", "--", "", "-x --3"})
    EXPECT_EQ(with_keywords(plain), plain);
}

}  // namespace
}  // namespace floorline
