#include "bench/cli/points.h"

#include <zlib.h>

#include "base/error.h"
#include "bench/cli/console.h"
#include "bench/cli/effects.h"
#include "bench/cli/measuring.h"

namespace floorline {
namespace {

constexpr size_t kMostPoints = 10'000;

uint32_t checksum_of(const Batch& batch) {
  uLong sum = 0;
  for (const auto& [name, tensor] : batch)
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(tensor.bytes().data()), tensor.bytes().size());
  return sum;
}

}  // namespace

Json Point::identity() const {
  Json json{{"model", model->source.name()},
            {"dtype", name_in(kPrecisionNames, precision)},
            {"batch", sequences},
            {"seq", length}};
  if (const std::string commit = model->source.commit(); !commit.empty()) json["model_commit"] = commit;
  if (model->given) json["input_checksum"] = checksum_of(model->given->batch);
  return Json::parse(to_text(json));  // As it will be read back, where a name is not UTF-8.
}

Workload Point::workload(const Options& options) const {
  return model->given ? *model->given
                      : Workload{.batch = random_batch(model->network, sequences, length, options.random_extras())};
}

Points::Points(const Options& options) {
  for (const std::string& name : options.models) {
    SweptModel& model = models_.emplace_back(SweptModel{.source = ModelSource(name, show_download)});
    model.network = announce_network(model.source, options).network;
    Workloads workloads(options, model.source, model.network, measuring_batches(options));
    std::vector<std::pair<int, int>> shapes = workloads.shapes();
    if (options.has_texts_or_file() || !options.tensors_file.empty()) {
      model.given = workloads.next();
      note_cut_texts(model.given->texts);
      model.given->texts = {};  // They point into `workloads`.
      shapes = {model.given->shape()};
    }
    if (points_.size() + options.precisions.size() * shapes.size() > kMostPoints)
      fail("a sweep: expected at most {} points, found more. Split it into several.", kMostPoints);
    for (const Precision precision : options.precisions)
      for (const auto& [sequences, length] : shapes) points_.push_back({&model, precision, sequences, length});
  }
  std::vector<const Network*> networks;
  networks.reserve(models_.size());
  for (const SweptModel& model : models_) networks.push_back(&model.network);
  check_effects_on(networks, options);
  check_batch_is_filled(std::ranges::max(points_, {}, &Point::sequences).sequences, options);
}

}  // namespace floorline
