#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace floorline::test {

// A port of 127.0.0.1 that is this process's own. It refuses connections until a server listens on it.
class LoopbackPort {
 public:
  LoopbackPort();
  LoopbackPort(const LoopbackPort&) = delete;
  LoopbackPort& operator=(const LoopbackPort&) = delete;
  ~LoopbackPort();

  int descriptor() const { return descriptor_; }
  const std::string& url() const { return url_; }

 private:
  int descriptor_;
  std::string url_;
};

struct Request {
  std::string method;
  std::string path;
  std::string headers;  // As they were sent.
};

struct Reply {
  int status = 200;
  std::vector<std::string> headers;  // Content-Length is added.
  std::string body;
  size_t sent_bytes = std::string::npos;  // Fewer than the body's cuts it off.
  bool stalls = false;                    // Waits for the client to give up, and does not hang up.
  bool hangs_up = false;                  // Before it has sent anything.
  bool silent = false;                    // Sends nothing, and waits for the client to give up.
};

// Answers HTTP requests, one at a time, on a thread of its own.
class LoopbackServer {
 public:
  using Handler = std::function<Reply(const Request&)>;

  explicit LoopbackServer(Handler handler);
  ~LoopbackServer();

  const std::string& url() const { return port_.url(); }
  void set_handler(Handler handler);
  std::vector<Request> take_requests();  // Those since the last call.

 private:
  void answer(int connection);

  LoopbackPort port_;
  std::mutex mutex_;
  Handler handler_;
  std::vector<Request> requests_;
  std::jthread thread_;
};

}  // namespace floorline::test
