#include "engine/runtime/packed_weights.h"

#include <algorithm>
#include <exception>

#include "engine/passes/size.h"
#include "kernels/cpu/threads.h"

namespace floorline {
namespace {

std::string key_of(const Weight& weight, Layout layout) {
  return (layout == Layout::kPanels ? "panels " : "rows ") + weight.name;
}

// Fills `packed`, which is in host memory, a few panels at a time so that each piece is rearranged in cache.
void pack(const WeightSource& source, const Weight& weight, const Operand& packed, int threads) {
  constexpr int kValuesPerPiece = 1 << 16;
  const int padded_rows = weight.is_matrix() ? round_up(packed.rows, kRowMultiple) : 1;
  const int piece_rows = std::min(padded_rows, round_up(ceil_div(kValuesPerPiece, packed.stride), kRowMultiple));
  const int pieces = ceil_div(padded_rows, piece_rows);
  const size_t piece_size = size_t{1} * piece_rows * packed.stride;
  std::vector<std::vector<float>> scratch(threads);
  std::vector<std::exception_ptr> failures(threads);  // None may leave its thread.
  const Weight::Reader read = weight.open(source);

  cpu::parallel_for(threads, pieces, [&](int piece, int thread) {
    const int first_row = piece * piece_rows;
    const int rows = std::min(piece_rows, packed.rows - first_row);
    try {
      scratch[thread].resize(2 * piece_size);
      read(int64_t{first_row} * packed.width, {scratch[thread].data(), size_t{1} * rows * packed.width});
    } catch (...) {
      failures[thread] = std::current_exception();
      return;
    }

    const float* const dense = scratch[thread].data();
    float* const arranged = scratch[thread].data() + piece_size;
    std::fill_n(arranged, piece_size, 0.F);
    for (int row = 0; row < rows; ++row) {
      const float* from = dense + int64_t{row} * packed.width;
      float* to = arranged + packed.offset(row, 0);
      if (packed.layout == Layout::kRows) {
        std::copy_n(from, packed.width, to);
      } else {
        for (int column = 0; column < packed.width; ++column) to[packed.offset(0, column)] = from[column];
      }
    }
    convert_from_float(packed.dtype, arranged,
                       static_cast<std::byte*>(packed.data) + piece * piece_size * size_of(packed.dtype),
                       size_t{1} * std::min(piece_rows, padded_rows - first_row) * packed.stride);
  });
  for (const std::exception_ptr& failure : failures)
    if (failure) std::rethrow_exception(failure);
}

void pack_onto(const Device& device, const WeightSource& source, const Graph& graph, const Operand& packed) {
  const Weight& weight = *graph.source<Weight>(packed.id);
  if (device.info().kind == DeviceKind::kCpu) return pack(source, weight, packed, device.info().threads);

  std::vector<std::byte> staging(allocated_bytes(graph, packed));
  Operand on_host = packed;
  on_host.data = staging.data();
  pack(source, weight, on_host, cpu::available_threads());
  const std::unique_ptr<Stream> stream = device.make_stream();
  stream->upload(packed.data, staging.data(), staging.size());
  stream->synchronize();
}

}  // namespace

void PackedWeights::bind(Graph& graph) {
  std::vector<std::pair<std::string, Operand*>> uses;
  std::map<std::string, Operand> missing;
  size_t missing_bytes = 0;
  for (Node& node : graph.nodes) {
    for (Operand* operand : inputs(node.op)) {
      const Weight* weight = graph.source<Weight>(operand->id);
      if (!weight) continue;
      const std::string& key = uses.emplace_back(key_of(*weight, operand->layout), operand).first;
      if (!addresses_.contains(key) && missing.emplace(key, *operand).second)
        missing_bytes += allocated_bytes(graph, *operand);
    }
  }

  if (!missing.empty()) {
    // One block for all of them, which huge pages can then cover.
    std::byte* next = buffers_.emplace_back(device_->allocate(missing_bytes)).get();
    bytes_ += missing_bytes;
    for (auto& [key, operand] : missing) {
      operand.data = next;
      pack_onto(*device_, *source_, graph, operand);
      addresses_[key] = next;
      next += allocated_bytes(graph, operand);
    }
  }
  for (const auto& [key, operand] : uses) operand->data = addresses_.at(key);
}

}  // namespace floorline
