// The emulator runs work only when it is waited for. So what it has not yet run when a token arrives is what a GPU
// would have to get on with meanwhile.

#include <gmock/gmock.h>

#include <set>
#include <vector>

#include "engine/runtime/generator.h"
#include "tests/emulator/observer.h"
#include "tests/engine/tiny_models.h"
#include "tests/support/devices.h"

namespace floorline::test {
namespace {

using testing::ElementsAre;

// Counts a Generator's passes, from when it has been loaded.
class Passes final : emulator::Observer {
 public:
  Passes() { emulator::set_observer(this); }
  ~Passes() override { emulator::set_observer(nullptr); }

  int launched() const { return launched_; }
  int waiting() const { return static_cast<int>(waiting_.size()); }

 private:
  uint32_t called(emulator::Call call) override {
    return call == emulator::Call::kGraphLaunch ? *waiting_.insert(++launched_).first : 0;
  }
  void ran(const emulator::Operation&, uint32_t correlation, Span) override { waiting_.erase(correlation); }

  int launched_ = 0;
  std::set<uint32_t> waiting_;
};

class CudaQueueing : public CudaTest {
 protected:
  std::unique_ptr<Generator> loaded_for(int new_tokens) const {
    auto generator = std::make_unique<Generator>(tiny_model("tiny-gpt2", Head::kCausalLm).load(device),
                                                 GeneratorOptions{.max_new_tokens = new_tokens});
    generator->load({{"input_ids", integers({1, 3}, {7, 200, 31})}});
    return generator;
  }
};

TEST_F(CudaQueueing, EachTokenArrivesBeforeTheNextPassHasRunAndAfterItIsQueued) {
  const auto generator = loaded_for(5);
  Passes passes;
  std::vector<int> launched, waiting;
  generator->generate([&](int, int32_t) {
    launched.push_back(passes.launched());
    waiting.push_back(passes.waiting());
  });
  EXPECT_THAT(launched, ElementsAre(2, 3, 4, 5, 5));
  EXPECT_THAT(waiting, ElementsAre(1, 1, 1, 1, 0));
}

TEST_F(CudaQueueing, OneTokenTakesOnePass) {
  const auto generator = loaded_for(1);
  Passes passes;
  generator->generate();
  EXPECT_EQ(passes.launched(), 1);
}

TEST_F(CudaQueueing, NothingStaysQueuedWhenTheCallbackThrows) {
  struct Stop {};
  const auto generator = loaded_for(5);
  Passes passes;
  EXPECT_THROW(generator->generate([](int, int32_t) { throw Stop(); }), Stop);
  EXPECT_EQ(passes.launched(), 2);
  EXPECT_EQ(passes.waiting(), 0);
}

}  // namespace
}  // namespace floorline::test
