#include <fcntl.h>
#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>

#include "base/open_file.h"
#include "base/process.h"
#include "bench/measure/environment.h"

namespace floorline {
namespace {

constexpr int64_t kPieceSize = 1 << 16;

class Checksum {
 public:
  template <typename Value>
  void add(std::span<Value> values) {
    sum_ = crc32_z(sum_, reinterpret_cast<const Bytef*>(values.data()), values.size_bytes());
  }
  void add(const Config& config) {
    const std::string text = config.json_text();
    add(std::span(text));
  }
  uint32_t value() const { return sum_; }
  std::string text() const { return fmt::format("{:08x}", sum_); }

 private:
  uLong sum_ = 0;
};

std::string checksum_of_file(const std::string& path) {
  const OpenFile file(path, O_RDONLY);
  Checksum sum;
  std::vector<char> piece(kPieceSize);
  while (const size_t size = file.read_some(piece)) sum.add(std::span(piece).first(size));
  return sum.text();
}

std::string checksum_of_configs(const ModelSource& source, Head head) {
  Checksum sum;
  sum.add(source.config());
  if (const SentenceFolder* folder = source.sentence_folder(); folder && folder->supported_head() == head) {
    sum.add(folder->settings());
    for (const SentenceModule& module : folder->modules()) {
      sum.add(std::span(module.type));
      sum.add(module.config());
    }
  }
  return sum.text();
}

std::string checksum_of_weights(const LoadedNetwork& loaded) {
  Checksum sum;
  std::vector<float> piece;
  for (const Parameter& parameter : loaded.parameters) {
    const int64_t count = element_count(parameter.shape);
    for (int64_t first = 0; first < count; first += kPieceSize) {
      piece.resize(std::min(kPieceSize, count - first));
      loaded.weights->read(parameter, first, piece);
      sum.add(std::span(piece));
    }
  }
  return sum.text();
}

}  // namespace

Fingerprint take_fingerprint(const ModelSource& source, const Request& request) {
  const LoadedNetwork loaded = load_network(source, request.network);
  Fingerprint fingerprint{
      .config = checksum_of_configs(source, loaded.network.head),
      .weights = request.network.random_weights || source.is_preset() ? "seeded" : checksum_of_weights(loaded),
      .build = checksum_of_file(file_of_this_code())};
  std::ranges::transform(request.execution.plugins, std::back_inserter(fingerprint.plugins), checksum_of_file);
  return fingerprint;
}

uint32_t checksum_of(const Batch& batch) {
  Checksum sum;
  for (const auto& [name, tensor] : batch) sum.add(tensor.bytes());
  return sum.value();
}

}  // namespace floorline
