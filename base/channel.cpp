#include "base/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/open_file.h"

namespace floorline {

Channel& Channel::operator=(Channel&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

Channel::~Channel() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::pair<Channel, Channel> Channel::make_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_with_errno("a worker", "connect");
  return {Channel(ends[0]), Channel(ends[1])};
}

void Channel::send(const Json& message) {
  const std::string line = to_text(message);
  for (std::string_view rest = line; !rest.empty() && !is_closed_;) {
    const ssize_t sent = ::send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL);
    is_closed_ = sent < 0;
    rest.remove_prefix(is_closed_ ? 0 : sent);
  }
}

void Channel::pass(const Channel& other) {
  char space = ' ';
  iovec bytes{.iov_base = &space, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &bytes, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  cmsghdr* const header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(sizeof(int));
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), &other.descriptor_, sizeof(int));
  is_closed_ = sendmsg(descriptor_, &message, MSG_NOSIGNAL) < 0;
}

// Each message is answered before the next is sent, so nothing follows a line.
std::optional<Json> Channel::receive(int milliseconds) {
  pollfd readable{.fd = descriptor_, .events = POLLIN};
  if (poll(&readable, 1, milliseconds) <= 0) return std::nullopt;
  std::array<char, 1 << 16> bytes;
  const ssize_t count = read(descriptor_, bytes.data(), bytes.size());
  is_closed_ = count <= 0;
  if (is_closed_) return std::nullopt;
  received_.append(bytes.data(), count);
  if (!received_.ends_with('\n')) return std::nullopt;
  return Json::parse(std::exchange(received_, {}));
}

}  // namespace floorline
