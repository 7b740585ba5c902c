#include "tests/weights/loopback_server.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <sstream>
#include <system_error>
#include <utility>

namespace floorline::test {
namespace {

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "loopback socket");
  return result;
}

Request receive(int connection) {
  Request request;
  for (char c = 0; !request.headers.ends_with("\r\n\r\n") && read(connection, &c, 1) == 1;) request.headers += c;
  std::istringstream(request.headers) >> request.method >> request.path;
  return request;
}

std::string text_of(const Reply& reply, const Request& request) {
  std::string text =
      fmt::format("HTTP/1.1 {} Status\r\nConnection: close\r\nContent-Length: {}\r\n", reply.status, reply.body.size());
  for (const std::string& header : reply.headers) text += header + "\r\n";
  return text + "\r\n" + (request.method == "HEAD" ? "" : reply.body.substr(0, reply.sent_bytes));
}

}  // namespace

LoopbackPort::LoopbackPort() : descriptor_(checked(socket(AF_INET, SOCK_STREAM, 0))) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  checked(bind(descriptor_, reinterpret_cast<sockaddr*>(&address), size));
  checked(getsockname(descriptor_, reinterpret_cast<sockaddr*>(&address), &size));
  url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
}

LoopbackPort::~LoopbackPort() { close(descriptor_); }

LoopbackServer::LoopbackServer(Handler handler) : handler_(std::move(handler)) {
  checked(listen(port_.descriptor(), SOMAXCONN));
  thread_ = std::jthread([this] {
    for (int connection = 0; (connection = accept(port_.descriptor(), nullptr, nullptr)) >= 0; close(connection))
      answer(connection);
  });
}

// Makes accept() fail, which ends the thread.
LoopbackServer::~LoopbackServer() { shutdown(port_.descriptor(), SHUT_RDWR); }

void LoopbackServer::set_handler(Handler handler) {
  const std::scoped_lock lock(mutex_);
  handler_ = std::move(handler);
}

std::vector<Request> LoopbackServer::take_requests() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(requests_, {});
}

void LoopbackServer::answer(int connection) {
  const Request request = receive(connection);
  const Reply reply = [&] {
    const std::scoped_lock lock(mutex_);
    requests_.push_back(request);
    return handler_(request);
  }();
  if (reply.hangs_up) return;
  if (reply.silent) {
    receive(connection);
    return;
  }
  const std::string text = text_of(reply, request);
  send(connection, text.data(), text.size(), MSG_NOSIGNAL);  // The client may hang up first.
  if (reply.stalls) receive(connection);
}

}  // namespace floorline::test
