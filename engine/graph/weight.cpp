#include "engine/graph/weight.h"

#include <algorithm>
#include <array>

#include "kernels/operand.h"

namespace floorline {
namespace {

std::vector<float> with_axes_swapped(std::span<const float> from, int first_size, int second_size) {
  constexpr int64_t kBand = 8;  // Rows read side by side, so that reads and writes both use whole cache lines.
  std::vector<float> to(from.size());
  for (int64_t base = 0; base < std::ssize(from); base += int64_t{first_size} * second_size)
    for (int64_t band = 0; band < first_size; band += kBand)
      for (int64_t j = 0; j < second_size; ++j)
        for (int64_t i = band; i < std::min<int64_t>(band + kBand, first_size); ++i)
          to[base + j * first_size + i] = from[base + i * second_size + j];
  return to;
}

}  // namespace

std::vector<float> Weight::values(const WeightSource& source) const {
  std::vector<float> all(element_count(shape));
  open(source)(0, all);
  return all;
}

Weight as_weight(Parameter parameter) {
  return {
      .name = parameter.names.front(),
      .shape = parameter.shape,
      .open = [parameter](const WeightSource& source) -> Weight::Reader {
        return [parameter, &source](int64_t first, std::span<float> values) { source.read(parameter, first, values); };
      },
      .to_parameters =
          [parameter](std::span<const float> values, TensorMap& parameters) {
            const std::string& name = parameter.listed_name.empty() ? parameter.names.front() : parameter.listed_name;
            parameters.emplace(name, Tensor(parameter.shape, values));
          }};
}

Weight derive(std::string name, Shape shape, std::function<std::vector<float>(const WeightSource&)> compute) {
  return {.name = std::move(name),
          .shape = std::move(shape),
          .open = [compute = std::move(compute)](const WeightSource& source) -> Weight::Reader {
            return [all = compute(source)](int64_t first, std::span<float> values) {
              std::copy_n(all.begin() + first, values.size(), values.begin());
            };
          }};
}

Weight stack(const std::vector<Weight>& parts) {
  Weight stacked{.name = "stacked", .shape = parts.front().shape};
  stacked.shape.front() = 0;
  for (const Weight& part : parts) {
    stacked.name += ' ' + part.name;
    stacked.shape.front() += part.shape.front();
  }
  stacked.open = [parts](const WeightSource& source) -> Weight::Reader {
    std::vector<std::pair<int64_t, Weight::Reader>> readers;
    readers.reserve(parts.size());
    for (const Weight& part : parts) readers.emplace_back(element_count(part.shape), part.open(source));
    return [readers = std::move(readers)](int64_t first, std::span<float> values) {
      for (const auto& [size, read] : readers) {
        const auto count = static_cast<size_t>(std::clamp<int64_t>(size - first, 0, std::ssize(values)));
        if (count > 0) read(first, values.first(count));
        values = values.subspan(count);
        first = std::max<int64_t>(0, first - size);
      }
    };
  };
  stacked.to_parameters = [parts](std::span<const float> values, TensorMap& parameters) {
    for (const Weight& part : parts) {
      part.to_parameters(values.first(element_count(part.shape)), parameters);
      values = values.subspan(element_count(part.shape));
    }
  };
  return stacked;
}

Weight interleave(const Weight& first, const Weight& second, int band) {
  Weight both{.name = "interleaved " + first.name + ' ' + second.name, .shape = first.shape};
  both.shape.front() = 2 * round_up(first.shape.front(), band);
  const int64_t size = element_count(first.shape), band_size = size / first.shape.front() * band;
  both.open = [=](const WeightSource& source) -> Weight::Reader {
    return [=, readers = std::array{first.open(source), second.open(source)}](int64_t at, std::span<float> values) {
      while (!values.empty()) {
        const int64_t in_band = at % band_size, from = at / band_size / 2 * band_size + in_band;
        const std::span piece = values.first(std::min(band_size - in_band, std::ssize(values)));
        const int64_t stored = std::clamp<int64_t>(size - from, 0, std::ssize(piece));
        if (stored > 0) readers[at / band_size % 2](from, piece.first(stored));
        std::ranges::fill(piece.subspan(stored), 0.F);
        at += std::ssize(piece);
        values = values.subspan(piece.size());
      }
    };
  };
  return both;
}

Weight swap_axes(const Weight& weight, int outer, int inner, Shape shape) {
  Weight swapped = derive("swapped " + weight.name, std::move(shape), [=](const WeightSource& source) {
    return with_axes_swapped(weight.values(source), outer, inner);
  });
  swapped.to_parameters = [=](std::span<const float> values, TensorMap& parameters) {
    weight.to_parameters(with_axes_swapped(values, inner, outer), parameters);
  };
  return swapped;
}

}  // namespace floorline
