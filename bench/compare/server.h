#pragma once

#include "base/json_mapping.h"
#include "base/worker.h"
#include "bench/measure/effects.h"
#include "bench/measure/session.h"

// Every side of every point is a worker that runs one model in one way: floorline's Server, or python/baselines.
// A message names its action under "do". Both kinds answer these:
//   load     the model and the batch  → a Readiness
//   outputs  file                     → saved there as fp32, under PyTorch's names
//   time     warmup, runs             → samples, in µs
//   profile  runs                     → floorline's Measurement, or a BaselineProfile
//   memory                            → its tensors' peak, and how each layer changes them
//   trace    folder                   → written there
//   layers   file                     → each module's output, saved there

namespace floorline {

inline constexpr const char* kServeFlag = "--serve";

struct Readiness {
  std::optional<double> compile_us;
  std::optional<Versions> versions;  // This and the next are a baseline's, and the rest floorline's.
  std::optional<std::string> remark;
  std::vector<std::string> plan;  // Equal for two sides that run the same kernels in the same way.
  int64_t steps = 0;
  bool skips_padding = false;
};

void map_keys(JsonKeys& keys, Readiness& value);

// "load" for floorline, or another action on the same work.
Json load_message(Request request, const std::filesystem::path& inputs, const std::optional<Ceilings>& ceilings,
                  const char* action = "load");

class Server {
 public:
  explicit Server(Listener listener) : listener_(std::move(listener)) {}

  Json answer(const Json& message);

 private:
  Request request_in(const Json& message) const;
  Json describe(const Request& request);
  Json outline(const Request& request, const Batch& batch);
  Json load(const Request& request, Batch batch, const std::optional<Ceilings>& ceilings);
  Json save_outputs(const std::string& file) const;
  Json memory() const;
  Measurement bench();

  Listener listener_;
  std::shared_ptr<const Device> device_;
  std::optional<VariantUse> variants_;
  std::optional<Session> session_;
};

void serve(const Listener& listener);  // As a worker, until the other end hangs up.

}  // namespace floorline
