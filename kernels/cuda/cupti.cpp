#include "kernels/cuda/cupti.h"

#include <cuda_runtime_api.h>

#include <array>
#include <mutex>
#include <new>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "kernels/cuda/cupti_records.h"
#include "kernels/cuda/library.h"

namespace floorline::cuda {
namespace {

// CONCURRENT_KERNEL, since KERNEL would run them one at a time. cuBLASLt and cuDNN launch through the driver.
constexpr std::array kRecordedKinds = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
    CUPTI_ACTIVITY_KIND_RUNTIME,           CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION};
constexpr size_t kRecordBufferBytes = 1 << 20;
constexpr size_t kSpareBuffers = 2;
constexpr int kClockReadings = 5;

// The functions of CUPTI that floorline calls.
struct Cupti {
  decltype(&cuptiGetResultString) result_name;
  decltype(&cuptiGetCallbackName) call_name;
  decltype(&cuptiSubscribe) subscribe;
  decltype(&cuptiUnsubscribe) unsubscribe;
  decltype(&cuptiGetTimestamp) read_clock;
  decltype(&cuptiActivitySetAttribute) set_attribute;
  decltype(&cuptiActivityRegisterCallbacks) set_buffer_callbacks;
  decltype(&cuptiActivityEnable) enable;
  decltype(&cuptiActivityDisable) disable;
  decltype(&cuptiActivityPushExternalCorrelationId) push_tag;
  decltype(&cuptiActivityPopExternalCorrelationId) pop_tag;
  decltype(&cuptiActivityFlushAll) flush;
  decltype(&cuptiActivityGetNextRecord) next_record;
  decltype(&cuptiActivityGetNumDroppedRecords) count_dropped;

  void check(CUptiResult result, std::string_view action) const {
    if (result == CUPTI_SUCCESS) return;
    const char* name = nullptr;
    fail("CUPTI failed while {}: {}.", action, result_name(result, &name) == CUPTI_SUCCESS ? name : "unknown error");
  }
};

Cupti load_cupti() {
  const std::string file = fmt::format("libcupti.so.{}", CUDART_VERSION / 1000);
  const SymbolLookup lookup = open_library(file);
  if (!lookup) fail("{} was not found. Install CUPTI, and add its folder to LD_LIBRARY_PATH.", file);

  Cupti table{};
  const auto bind = [&](auto& function, const char* symbol) {
    if (!find_function(lookup, symbol, function)) fail("{} has no {}. Install a newer CUPTI.", file, symbol);
  };
  bind(table.result_name, "cuptiGetResultString");
  bind(table.call_name, "cuptiGetCallbackName");
  bind(table.subscribe, "cuptiSubscribe");
  bind(table.unsubscribe, "cuptiUnsubscribe");
  bind(table.read_clock, "cuptiGetTimestamp");
  bind(table.set_attribute, "cuptiActivitySetAttribute");
  bind(table.set_buffer_callbacks, "cuptiActivityRegisterCallbacks");
  bind(table.enable, "cuptiActivityEnable");
  bind(table.disable, "cuptiActivityDisable");
  bind(table.push_tag, "cuptiActivityPushExternalCorrelationId");
  bind(table.pop_tag, "cuptiActivityPopExternalCorrelationId");
  bind(table.flush, "cuptiActivityFlushAll");
  bind(table.next_record, "cuptiActivityGetNextRecord");
  bind(table.count_dropped, "cuptiActivityGetNumDroppedRecords");
  return table;
}

// Where CUPTI gets buffers, and where its own thread leaves them filled. Its callbacks take no argument of ours.
class Inbox {
 public:
  using Buffer = std::unique_ptr<uint8_t[]>;

  struct Filled {
    Buffer records;
    size_t bytes = 0;
  };

  // Never destroyed, since CUPTI may hand a buffer back as the process exits.
  static Inbox& instance() {
    static auto* const inbox = new Inbox;
    return *inbox;
  }

  // With no buffer CUPTI drops records, and counts them.
  static void lend(uint8_t** buffer, size_t* bytes, size_t* most_records) {
    *buffer = instance().zeroed_buffer().release();
    *bytes = *buffer ? kRecordBufferBytes : 0;
    *most_records = 0;
  }

  // NOLINTNEXTLINE(readability-non-const-parameter): CUPTI gives the signature.
  static void receive(CUcontext, uint32_t /*stream*/, uint8_t* buffer, size_t /*capacity*/, size_t bytes) {
    const std::scoped_lock lock(instance().mutex_);
    instance().filled_.push_back({Buffer(buffer), bytes});
  }

  std::vector<Filled> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(filled_, {});
  }

  // CUPTI asks for a buffer inside the next launch, where zeroing one would count as the host's time.
  void restock() {
    const std::scoped_lock lock(mutex_);
    while (spares_.size() < kSpareBuffers) spares_.push_back(std::make_unique<uint8_t[]>(kRecordBufferBytes));
  }

 private:
  Buffer zeroed_buffer() {
    const std::scoped_lock lock(mutex_);
    if (spares_.empty()) return Buffer(new (std::nothrow) uint8_t[kRecordBufferBytes]());
    Buffer buffer = std::move(spares_.back());
    spares_.pop_back();
    return buffer;
  }

  std::mutex mutex_;
  std::vector<Buffer> spares_;
  std::vector<Filled> filled_;
};

class CuptiRecorder final : public ActivityRecorder {
 public:
  // No callback is ever enabled: subscribing is how a client learns that it is the only one.
  CuptiRecorder() : cupti_(load_cupti()) {
    const CUptiResult result =
        cupti_.subscribe(&subscriber_, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) fail("another profiler has taken CUPTI.");
    cupti_.check(result, "starting");
  }

  CuptiRecorder(const CuptiRecorder&) = delete;
  CuptiRecorder& operator=(const CuptiRecorder&) = delete;

  // A destructor has no one to tell of a failure, and the next client would meet it as it starts.
  ~CuptiRecorder() override {
    if (uint64_t tag = 0; is_tagged_) cupti_.pop_tag(kCuptiTagKind, &tag);
    for (const CUpti_ActivityKind kind : kRecordedKinds) cupti_.disable(kind);
    cupti_.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    Inbox::instance().take();
    promise_zeroed_buffers(false);
    cupti_.unsubscribe(subscriber_);
  }

  void start() const {
    cupti_.check(promise_zeroed_buffers(true), "setting up its buffers");
    cupti_.check(cupti_.set_buffer_callbacks(Inbox::lend, Inbox::receive), "setting up its buffers");
    for (const CUpti_ActivityKind kind : kRecordedKinds) cupti_.check(cupti_.enable(kind), "starting to record");
  }

  void set_tag(std::optional<int> tag) override {
    if (uint64_t last = 0; std::exchange(is_tagged_, false))
      cupti_.check(cupti_.pop_tag(kCuptiTagKind, &last), "clearing a tag");
    if (tag) cupti_.check(cupti_.push_tag(kCuptiTagKind, *tag), "setting a tag");
    is_tagged_ = tag.has_value();
  }

  std::vector<Activity> take() override {
    cupti_.check(cupti_.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), "collecting records");
    const std::vector<Inbox::Filled> buffers = Inbox::instance().take();
    Inbox::instance().restock();
    size_t dropped = 0;
    cupti_.check(cupti_.count_dropped(nullptr, 0, &dropped), "counting records");
    if (dropped > 0) fail("CUPTI dropped {} records.", dropped);

    CuptiRecords records(clock_lead_ns(), [this](CUpti_CallbackDomain domain, CUpti_CallbackId call) {
      const char* name = nullptr;
      return cupti_.call_name(domain, call, &name) == CUPTI_SUCCESS ? name : "unknown";
    });
    for (const Inbox::Filled& buffer : buffers) read(buffer, records);
    return std::move(records).join();
  }

 private:
  CUptiResult promise_zeroed_buffers(uint8_t are_zeroed) const {
    size_t bytes = sizeof(are_zeroed);
    return cupti_.set_attribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &bytes, &are_zeroed);
  }

  // CUPTI keeps its own clock: one given to it once a context exists may not reach the GPU's records.
  int64_t clock_lead_ns() const {
    int64_t lead_ns = 0, shortest_ns = INT64_MAX;
    for (int i = 0; i < kClockReadings; ++i) {
      uint64_t its_ns = 0;
      const Span reading = span_of([&] { cupti_.check(cupti_.read_clock(&its_ns), "reading its clock"); });
      if (reading.end_ns - reading.begin_ns >= shortest_ns) continue;
      shortest_ns = reading.end_ns - reading.begin_ns;
      lead_ns = static_cast<int64_t>(its_ns) - std::midpoint(reading.begin_ns, reading.end_ns);
    }
    return lead_ns;
  }

  void read(const Inbox::Filled& buffer, CuptiRecords& records) const {
    for (CUpti_Activity* record = nullptr; buffer.bytes > 0;) {
      const CUptiResult result = cupti_.next_record(buffer.records.get(), buffer.bytes, &record);
      // A forced flush may end a buffer with a record that is not whole.
      if (result == CUPTI_ERROR_MAX_LIMIT_REACHED || result == CUPTI_ERROR_INVALID_KIND) return;
      cupti_.check(result, "reading a record");
      records.add(*record);
    }
  }

  Cupti cupti_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  bool is_tagged_ = false;
};

}  // namespace

void find_cupti() { load_cupti(); }

std::unique_ptr<ActivityRecorder> start_cupti() {
  auto recorder = std::make_unique<CuptiRecorder>();
  recorder->start();  // Apart from the constructor, so that a failure here still unsubscribes.
  return recorder;
}

}  // namespace floorline::cuda
