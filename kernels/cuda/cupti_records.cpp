#include "kernels/cuda/cupti_records.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"

namespace floorline::cuda {
namespace {

// The libraries' kernels often have plain C names.
std::string demangled(const char* name) {
  if (!name) return "kernel";
  const std::unique_ptr<char, void (*)(void*)> readable(abi::__cxa_demangle(name, nullptr, nullptr, nullptr),
                                                        std::free);
  return readable ? readable.get() : name;
}

// As PyTorch's profiler names it, which is what the readers of traces look for.
std::string copy_name(const CuptiCopy& copy) {
  const auto memory = [](int kind) {
    return kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED     ? "Pinned"
           : kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ? "Pageable"
                                                         : "Device";
  };
  const char* direction = copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD   ? "HtoD"
                          : copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH ? "DtoH"
                                                                             : "DtoD";
  return fmt::format("Memcpy {} ({} -> {})", direction, memory(copy.srcKind), memory(copy.dstKind));
}

}  // namespace

template <typename Record>
Span CuptiRecords::span_in(const Record& record) const {
  return {static_cast<int64_t>(record.start) - clock_lead_ns_, static_cast<int64_t>(record.end) - clock_lead_ns_};
}

template <typename Record>
Activity& CuptiRecords::add_activity(const Record& record, std::string name) {
  if (record.start == 0 || record.end < record.start) fail("CUPTI gave no time for {}.", name);
  correlations_.push_back(uint32_t{record.correlationId});
  return activities_.emplace_back(
      Activity{.name = std::move(name), .span = span_in(record), .stream = record.streamId});
}

void CuptiRecords::add_call(const CUpti_ActivityAPI& record, CUpti_CallbackDomain domain) {
  // The runtime's call and the driver's inside it can share an id. The outer one is what was written.
  const uint32_t id = record.correlationId;
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API && calls_.contains(id)) return;
  const std::string name = name_call_(domain, record.cbid);
  calls_[id] = {.id = id, .name = name.substr(0, name.find('_')), .span = span_in(record)};  // Without its "_v7000".
}

void CuptiRecords::add(const CUpti_Activity& record) {
  const void* const bytes = &record;
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
      const auto& kernel = *static_cast<const CuptiKernel*>(bytes);
      add_activity(kernel, demangled(kernel.name)).kernel = {
          .grid = {kernel.gridX, kernel.gridY, kernel.gridZ},
          .block = {kernel.blockX, kernel.blockY, kernel.blockZ},
          .registers = kernel.registersPerThread,
          .shared_bytes = kernel.staticSharedMemory + kernel.dynamicSharedMemory};
      break;
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY: {
      const auto& copy = *static_cast<const CuptiCopy*>(bytes);
      add_activity(copy, copy_name(copy)).bytes = static_cast<int64_t>(copy.bytes);
      break;
    }
    case CUPTI_ACTIVITY_KIND_MEMSET: {
      const auto& fill = *static_cast<const CuptiFill*>(bytes);
      Activity& activity = add_activity(fill, "Memset (Device)");
      activity.bytes = static_cast<int64_t>(fill.bytes);
      activity.is_fill = true;
      break;
    }
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      add_call(*static_cast<const CUpti_ActivityAPI*>(bytes), CUPTI_CB_DOMAIN_RUNTIME_API);
      break;
    case CUPTI_ACTIVITY_KIND_DRIVER:
      add_call(*static_cast<const CUpti_ActivityAPI*>(bytes), CUPTI_CB_DOMAIN_DRIVER_API);
      break;
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION: {
      const auto& link = *static_cast<const CUpti_ActivityExternalCorrelation*>(bytes);
      if (link.externalKind == kCuptiTagKind) tags_[uint32_t{link.correlationId}] = static_cast<int>(link.externalId);
      break;
    }
    default: break;
  }
}

std::vector<Activity> CuptiRecords::join() && {
  for (size_t i = 0; i < activities_.size(); ++i) {
    if (const auto call = calls_.find(correlations_[i]); call != calls_.end()) activities_[i].call = call->second;
    if (const auto tag = tags_.find(correlations_[i]); tag != tags_.end()) activities_[i].tag = tag->second;
  }
  std::ranges::stable_sort(activities_, {}, [](const Activity& activity) { return activity.span.begin_ns; });
  return std::move(activities_);
}

}  // namespace floorline::cuda
