// Counts every allocation in the process, on every thread.

#include <gtest/gtest.h>

#include <atomic>
#include <cstddef>

#include "engine/runtime/generator.h"
#include "tests/engine/tiny_models.h"

namespace {
std::atomic<long> allocations = 0;
}

#ifdef __SANITIZE_ADDRESS__
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" void __sanitizer_malloc_hook(const volatile void*, size_t) { ++allocations; }
#else
// NOLINTBEGIN(bugprone-reserved-identifier): these are glibc's own entry points.
extern "C" {
void* __libc_malloc(size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);
void* __libc_calloc(size_t count, size_t bytes);

void* malloc(size_t bytes) noexcept { return ++allocations, __libc_malloc(bytes); }
void* calloc(size_t count, size_t bytes) noexcept { return ++allocations, __libc_calloc(count, bytes); }
void* memalign(size_t alignment, size_t bytes) noexcept { return ++allocations, __libc_memalign(alignment, bytes); }
void* aligned_alloc(size_t alignment, size_t bytes) noexcept { return memalign(alignment, bytes); }
}
// NOLINTEND(bugprone-reserved-identifier)
#endif

namespace floorline::test {
namespace {

TEST(WarmRun, AllocatesNothing) {
  for (const int threads : {1, 2}) {
    for (const TinyModel& tiny : tiny_models()) {
      Executor executor(tiny.load(open_cpu(threads)), {.plan = {.probabilities = true}});
      const Batch batch = tiny.inputs(), other{{"input_ids", integers({1, 2}, {2, 3})}};
      const long before_first = allocations;
      executor.run(batch);
      executor.run(other);
      ASSERT_GT(allocations, before_first) << "allocations are not being counted";

      const long before = allocations;
      executor.run(batch);
      executor.run(other);
      executor.compute(executor.phases().front(), 1, {Probe::kEvents});
      EXPECT_EQ(allocations - before, 0) << tiny.folder << " " << tiny.head_name;
    }
  }
}

void expect_no_allocation(const GeneratorOptions& options) {
  Generator generator(tiny_model("tiny-gpt2", Head::kCausalLm).load(open_cpu(2)), options);
  generator.load(read_fixture("tiny-gpt2", "prompts"));
  generator.generate();

  const long before = allocations;
  generator.rewind();
  for (const Phase& phase : generator.phases()) generator.compute(phase, phase.passes);
  EXPECT_EQ(allocations - before, 0);
}

TEST(WarmRun, OfAGenerationAllocatesNothing) {
  expect_no_allocation({.max_new_tokens = 9, .sampling = {.temperature = 1, .top_k = 20, .top_p = 0.9F}});
}

TEST(WarmRun, OfABeamSearchAllocatesNothing) {
  const Decoding decoding{
      .rules = {.ngram = 2}, .filters = Filters{.top_k = 9}, .search = {.beams = 3, .candidates = 6}};
  expect_no_allocation({.max_new_tokens = 9, .rules = {.decoding = decoding}});
}

}  // namespace
}  // namespace floorline::test
