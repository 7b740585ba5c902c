#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "engine/runtime/executor.h"
#include "engine/runtime/generator.h"

namespace floorline {

// A runner serves one thread, so each call borrows its own. There are as many as there have been calls at once.
class RunnerPool {
 public:
  explicit RunnerPool(std::shared_ptr<const Model> model) : model_(std::move(model)) {}

  template <typename Work>
  auto with_executor(const Work& work) {
    Loan loan(*this);
    std::optional<Executor>& executor = loan.runners().executor;
    if (!executor) executor.emplace(model_, ExecutorOptions{.plan = {.probabilities = true}});
    return work(*executor);
  }

  template <typename Work>
  auto with_generator(const GeneratorOptions& options, int32_t seed, const Work& work) {
    Loan loan(*this);
    std::optional<Generator>& generator = loan.runners().generator;
    if (!generator || generator->options() != options) generator.emplace(model_, options);
    generator->reseed(seed);
    return work(*generator);
  }

 private:
  struct Runners {
    std::optional<Executor> executor;
    std::optional<Generator> generator;
  };

  class Loan {
   public:
    explicit Loan(RunnerPool& pool) : pool_(pool) {
      const std::lock_guard lock(pool_.mutex_);
      if (pool_.idle_.empty()) pool_.idle_.emplace_front();
      held_.splice(held_.begin(), pool_.idle_, pool_.idle_.begin());
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      const std::lock_guard lock(pool_.mutex_);
      pool_.idle_.splice(pool_.idle_.begin(), held_);
    }

    Runners& runners() { return held_.front(); }

   private:
    RunnerPool& pool_;
    std::list<Runners> held_;
  };

  std::shared_ptr<const Model> model_;
  std::mutex mutex_;
  std::list<Runners> idle_;
};

}  // namespace floorline
