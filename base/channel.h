#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/json_value.h"

namespace floorline {

// One end of a socket that carries a JSON object a line.
class Channel {
 public:
  explicit Channel(int descriptor = -1) : descriptor_(descriptor) {}
  Channel(Channel&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Channel& operator=(Channel&& other) noexcept;
  ~Channel();

  static std::pair<Channel, Channel> make_pair();

  int descriptor() const { return descriptor_; }
  bool is_closed() const { return is_closed_; }  // By the other end.

  void send(const Json& message);
  void pass(const Channel& other);  // Lets the other end have `other` too. It comes with a space, before a message.

  // The next message, if the bytes that come within this time complete one. -1 waits for as long as it takes.
  std::optional<Json> receive(int milliseconds);

 private:
  int descriptor_;
  bool is_closed_ = false;
  std::string received_;
};

}  // namespace floorline
