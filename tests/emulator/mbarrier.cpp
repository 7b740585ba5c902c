#include "tests/emulator/mbarrier.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <vector>

#include "tests/emulator/async_proxy.h"
#include "tests/emulator/machine.h"
#include "tests/emulator/warp.h"

namespace floorline::emulator {
namespace {

constexpr int kMostInPhase = (1 << 20) - 1;  // Of arrivals, and of bytes.

// An initialised object holds this plus its barrier's index, so that neither poison nor data passes for one.
constexpr uint64_t kFirstMbarrier = 0xBA22'1E20'0000'0000;

template <typename... Values>
Problem format_problem(fmt::format_string<Values...> format, Values&&... values) {
  static std::array<char, 200> text;  // The thread's stack is never unwound.
  *fmt::format_to_n(text.data(), text.size() - 1, format, std::forward<Values>(values)...).out = 0;
  return text.data();
}

class Mbarrier final : public Condition {
 public:
  Mbarrier(uint64_t* object, int arrivals) : object_(object), arrivals_(arrivals), pending_(arrivals) {}

  std::string describe() const override {
    return fmt::format("phase {}, which lacks {} arrivals and {} bytes", phase_, pending_, bytes_);
  }

  bool is_at(const uint64_t* object) const { return object == object_; }
  bool is_visible() const { return thread_rank() == initializer_ || block_barriers_passed() > initialized_after_; }
  bool has_copies() const { return !copies_.empty(); }
  int phase() const { return phase_; }
  bool follows_earlier_grid(int phase) const { return phase >= first_after_earlier_grid_; }

  // A fast thread arrives in the next phase before a slow one has left this one, so two addresses take turns.
  void* race_token(int phase) const { return reinterpret_cast<char*>(object_) + (phase & 1); }

  void publish() { is_published_ |= thread_rank() == initializer_; }

  Problem arrive(int expected_bytes) {
    if (!was_last_phase_seen_)
      return format_problem("arrives on an mbarrier in phase {}, before any thread has waited for the one before",
                            int{phase_});
    if (pending_ == 0) return format_problem("arrives on an mbarrier that has all {} of its arrivals", int{arrivals_});
    if (expected_bytes < 0 || expected_bytes > kMostInPhase - bytes_)
      return "expects more bytes than an mbarrier can count, or fewer than none";
    bytes_ += expected_bytes;
    --pending_;
    return advance();
  }

  Problem complete(SharedRange copy) {
    if (!is_published_) return "gives TMA an mbarrier whose initialisation no fence has published";
    if (!was_last_phase_seen_) return "has TMA copy more bytes than its mbarrier's phase expected";
    copies_.push_back(copy);
    bytes_ -= static_cast<int>(copy.bytes);
    return advance();
  }

  Problem check_wait(int phase) const {
    // Until a wait has seen it end, a phase with copies may still be running.
    const int earliest = !was_last_phase_seen_ && has_copies() ? phase_ - 1 : phase_;
    if (phase >= phase_ - 1 && phase <= earliest) return nullptr;
    return format_problem("waits for phase {} of an mbarrier that may be in phase {}, and knows only the parity",
                          int{phase}, phase > earliest ? int{earliest} : int{phase_});
  }

  void see_last_phase() {
    if (was_last_phase_seen_) return;
    was_last_phase_seen_ = true;
    for (const SharedRange copy : copies_) async_proxy().land(copy);
    copies_.clear();
  }

 private:
  Problem advance() {
    if (emulator::follows_earlier_grid()) first_after_earlier_grid_ = std::min(first_after_earlier_grid_, phase_);
    if (pending_ > 0 || bytes_ > 0) return nullptr;
    if (bytes_ < 0) return "has TMA copy more bytes than its mbarrier's phase expected";
    ++phase_;
    pending_ = arrivals_;
    was_last_phase_seen_ = false;
    return nullptr;
  }

  uint64_t* object_;
  int initializer_ = thread_rank();
  int initialized_after_ = block_barriers_passed();
  bool is_published_ = false;

  int arrivals_;
  int phase_ = 0;
  int pending_;
  int bytes_ = 0;  // The tx-count. It is negative while copies are ahead of the arrival that expects them.
  bool was_last_phase_seen_ = true;
  std::vector<SharedRange> copies_;  // Of the last phase until it is seen, and then of the running one.
  int first_after_earlier_grid_ = INT32_MAX;
};

// The running block's. This is never destroyed, as work may run at exit.
std::deque<Mbarrier>& mbarriers() {
  static auto* const all = new std::deque<Mbarrier>;
  return *all;
}

void check_mbarrier_object(const uint64_t* object) {
  if (!machine().has_wgmma) fault("uses an mbarrier, which only code for sm_90a has");
  if (!is_shared_memory(object, sizeof *object) || reinterpret_cast<uintptr_t>(object) % sizeof *object != 0)
    fault("uses an mbarrier that is misaligned, or outside its shared memory");
}

Mbarrier* find_mbarrier(const uint64_t* object) {
  const uint64_t index = *object - kFirstMbarrier;
  return index < mbarriers().size() && mbarriers()[index].is_at(object) ? &mbarriers()[index] : nullptr;
}

Mbarrier& mbarrier_at(const uint64_t* object) {
  check_mbarrier_object(object);
  Mbarrier* barrier = nullptr;
  execute_unwatched([&]() -> Problem {
    barrier = find_mbarrier(object);
    if (!barrier) return "uses an mbarrier that is not initialised";
    return barrier->is_visible() ? nullptr : "uses an mbarrier with no __syncthreads since another initialised it";
  });
  return *barrier;
}

}  // namespace

std::optional<std::string> end_mbarriers() {
  const bool has_copies = std::ranges::any_of(mbarriers(), &Mbarrier::has_copies);
  mbarriers().clear();
  if (has_copies) return "the block ended with a TMA copy in flight";
  return std::nullopt;
}

void initialize_mbarrier(uint64_t* object, int arrivals) {
  check_mbarrier_object(object);
  if (arrivals < 1 || arrivals > kMostInPhase) fault("initialises an mbarrier with an impossible number of arrivals");
  note_specialized_block();
  execute_unwatched([&]() -> Problem {
    if (find_mbarrier(object)) return "initialises an mbarrier twice";
    *object = kFirstMbarrier + mbarriers().size();
    mbarriers().emplace_back(object, arrivals);
    return nullptr;
  });
}

void publish_mbarriers() {
  without_race_detection([] { std::ranges::for_each(mbarriers(), &Mbarrier::publish); });
}

void arrive_on_mbarrier(uint64_t* object, int expected_bytes) {
  Mbarrier& barrier = mbarrier_at(object);
  const int phase = barrier.phase();
  release(barrier.race_token(phase));
  execute_unwatched([&] { return barrier.arrive(expected_bytes); });
  if (barrier.phase() > phase) wake_sleepers_in_either_order(barrier);
}

void complete_on_mbarrier(uint64_t* object, uint32_t offset, uint32_t bytes) {
  Mbarrier& barrier = mbarrier_at(object);
  const int phase = barrier.phase();
  release(barrier.race_token(phase));
  execute_unwatched([&] { return barrier.complete({offset, bytes}); });
  if (barrier.phase() > phase) wake_sleepers(barrier);  // A producer gets as far ahead as its waits let it.
}

void wait_on_mbarrier(uint64_t* object, int phase, std::source_location site) {
  Mbarrier& barrier = mbarrier_at(object);
  execute_unwatched([&] { return barrier.check_wait(phase); });
  if (phase == barrier.phase()) sleep_on(barrier, site);
  execute_unwatched([&] {
    const Problem problem = barrier.check_wait(phase);  // Others may have gone on while this thread slept.
    if (!problem) barrier.see_last_phase();
    return problem;
  });
  acquire(barrier.race_token(phase));
  note_active_thread(barrier.follows_earlier_grid(phase));
}

}  // namespace floorline::emulator
