#include <gmock/gmock.h>

#include <cstdlib>
#include <deque>

#include "bench/measure/ceilings.h"
#include "tests/support/files.h"

namespace floorline {
namespace {

const Ceilings kBusy{65e9, 20e9, "Monday", true}, kSlowMemory{190e9, 33e9, "Tuesday"},
    kFastMemory{185e9, 55e9, "Friday"};

auto rates_are(double flops_per_second, double bytes_per_second, bool was_busy = false) {
  return testing::FieldsAre(flops_per_second, bytes_per_second, testing::_, was_busy);
}

class KeptCeilings : public testing::Test {
 protected:
  void SetUp() override { setenv("FLOORLINE_CACHE", folder_.path().c_str(), 1); }
  void TearDown() override {
    unsetenv("FLOORLINE_CACHE");
    EXPECT_THAT(planted_, testing::IsEmpty());
  }

  std::optional<Ceilings> cached() { return measuring({}).cached(); }

  // It must take just these measurements.
  CeilingKeeper measuring(std::initializer_list<Ceilings> measurements) {
    planted_.insert(planted_.end(), measurements);
    const auto measure = [this] {
      Ceilings next = planted_.at(0);
      planted_.pop_front();
      return next;
    };
    return {*cpu_, Precision::kFp32, [](std::string_view) {}, measure};
  }

 private:
  test::ScratchFolder folder_;
  std::shared_ptr<const Device> cpu_ = open_cpu(1);
  std::deque<Ceilings> planted_;
};

TEST_F(KeptCeilings, AreNeverThoseOfABusyMachine) {
  EXPECT_THAT(measuring({kBusy}).current(false).value(), rates_are(65e9, 20e9, true));
  EXPECT_THAT(measuring({kSlowMemory}).current(false).value(), rates_are(190e9, 33e9));
  EXPECT_THAT(measuring({kBusy}).current(true).value(), rates_are(190e9, 33e9));
  EXPECT_THAT(measuring({}).current(false).value(), rates_are(190e9, 33e9));
}

TEST_F(KeptCeilings, OfABusyMachineGiveWayOnceItIsQuiet) {
  EXPECT_THAT(measuring({}).after({.was_busy = true}, kBusy), rates_are(65e9, 20e9, true));
  const Achieved faster{.seen = {70e9, 0}, .proven = {70e9, 0}, .was_busy = true};
  EXPECT_THAT(measuring({kBusy}).after(faster, kBusy), rates_are(70e9, 20e9, true));
  EXPECT_FALSE(cached());
  EXPECT_THAT(measuring({kSlowMemory}).after({}, kBusy), rates_are(190e9, 33e9));
  EXPECT_THAT(cached(), testing::Optional(rates_are(190e9, 33e9)));
}

TEST_F(KeptCeilings, AreMeasuredAgainOnlyIfARunBeatsThemAndNeverFall) {
  EXPECT_THAT(measuring({}).after({.seen = {190e9, 33e9}}, kSlowMemory), rates_are(190e9, 33e9));
  EXPECT_THAT(measuring({kFastMemory}).after({.seen = {0, 50e9}}, kSlowMemory), rates_are(190e9, 55e9));
  EXPECT_THAT(measuring({}).after({.seen = {0, 50e9}}, kSlowMemory), rates_are(190e9, 55e9));
  EXPECT_THAT(measuring({kSlowMemory}).current(true).value(), rates_are(190e9, 33e9));
}

TEST_F(KeptCeilings, RiseToWhatARunHasProvenAndNotToWhatItOnlySeemedToDo) {
  const Achieved runs{.seen = {400e9, 50e9}, .proven = {150e9, 50e9}};
  EXPECT_THAT(measuring({kSlowMemory}).after(runs, kSlowMemory), rates_are(190e9, 50e9));
  EXPECT_THAT(cached(), testing::Optional(rates_are(190e9, 50e9)));
}

}  // namespace
}  // namespace floorline
