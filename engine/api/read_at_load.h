#pragma once

#include <exception>
#include <functional>
#include <optional>

#include "base/error.h"

namespace floorline {

// A file that only some calls need. It is read with the weights, so that it belongs to them whatever happens to the
// folder, and a fault in it waits for such a call.
template <typename Value>
class ReadAtLoad {
 public:
  explicit ReadAtLoad(const std::function<Value()>& read) {
    try {
      value_ = read();
    } catch (const Error&) {
      fault_ = std::current_exception();
    }
  }

  const Value& get() const {
    if (fault_) std::rethrow_exception(fault_);
    return *value_;
  }

 private:
  std::optional<Value> value_;
  std::exception_ptr fault_;
};

}  // namespace floorline
