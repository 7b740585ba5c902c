#include "bench/compare/rounds.h"

#include <gtest/gtest.h>

#include "base/temporary_folder.h"
#include "base/whole_file.h"

namespace floorline {
namespace {

// Each answers with how many requests it has had, and notes its name in a file that they share.
class RoundsTest : public testing::Test {
 protected:
  Side& add_side(const std::string& name, int answers = 100) {
    const std::string script =
        R"(n=0; while read -r _ <&3 && [ $((n += 1)) -le "$2" ]; do printf "$1" >>"$0"; echo "{\"samples\": [$n]}" >&3; done; echo "no more"; exit 7)";
    const Program program{.file = "/bin/sh", .arguments = {"sh", "-c", script, order_, name, std::to_string(answers)}};
    sides_.push_back(std::make_unique<Side>(Side{{.name = name}, std::make_unique<Worker>(program, scratch_.path())}));
    return *sides_.back();
  }

  // It is asked once before the rounds, and after each turn.
  Samples take(int rounds, const std::function<bool(int turn)>& is_throttled) {
    std::vector<Side*> sides(sides_.size());
    std::ranges::transform(sides_, sides.begin(), &std::unique_ptr<Side>::get);
    return take_rounds(sides, {.rounds = rounds,
                               .warmup = 1,
                               .timeout_seconds = 600,
                               .was_throttled = [&, turn = -1]() mutable { return is_throttled(turn++); },
                               .on_progress = [](double, std::string_view) {}});
  }

  TemporaryFolder scratch_;
  std::string order_ = scratch_.path() / "order";
  std::vector<std::unique_ptr<Side>> sides_;
};

TEST_F(RoundsTest, SidesTakeTurnsBothWaysAndOneThatEndsCostsOnlyItself) {
  const Side &a = add_side("a"), &b = add_side("b", 3), &c = add_side("c");
  EXPECT_EQ(take(4, [](int) { return false; }).kept.size(), 4);
  EXPECT_EQ(read_file(order_, 100),
            "abc"
            "abc"
            "cba"
            "ac"
            "ca");
  EXPECT_EQ(b.error, "its process ended with status 7: no more");
  EXPECT_TRUE(b.samples_by_round.empty());
  EXPECT_EQ(a.times().rounds, (std::vector<double>{2, 3, 4, 5}));
  EXPECT_EQ(c.times().rounds, a.times().rounds);
}

TEST_F(RoundsTest, AThrottledRoundIsLeftOutOnEverySide) {
  const Side &a = add_side("a"), &b = add_side("b");
  const Samples rounds = take(4, [](int turn) { return turn == -1 || turn == 3; });
  EXPECT_EQ(std::tuple(std::ssize(rounds.kept), rounds.throttled_runs, rounds.keeps_throttled),
            std::tuple(3L, 1, false));
  EXPECT_EQ(a.times().rounds, (std::vector<double>{2, 4, 5}));
  EXPECT_EQ(b.times().rounds, a.times().rounds);
}

TEST_F(RoundsTest, IfMostAreThrottledTheyAreKeptAndCounted) {
  const Side& a = add_side("a");
  const Samples rounds = take(4, [](int turn) { return turn > 0; });
  EXPECT_EQ(std::tuple(std::ssize(rounds.kept), rounds.throttled_runs, rounds.keeps_throttled),
            std::tuple(4L, 3, true));
  EXPECT_EQ(a.samples_by_round.size(), 4);
}

}  // namespace
}  // namespace floorline
