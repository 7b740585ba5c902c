// Stand-ins for the hub on 127.0.0.1, and a scratch cache.
#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "base/whole_file.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/weights/loopback_server.h"
#include "weights/model_files.h"

namespace floorline::test {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

constexpr const char* kCommit = "0123456789abcdef0123456789abcdef01234567";
constexpr const char* kLaterCommit = "fedcba9876543210fedcba9876543210fedcba98";
constexpr const char* kConfigEtag = "0967ef424bce6791893e9a57bb952f80fd536e93";  // echo {} | git hash-object --stdin
constexpr const char* kWeightsEtag =
    "44969d026ed4164dbe77d48d4d359e98ac4057008cafd61723be72bff83e5fd4";  // seq 50000 | sha256sum

const std::string& weights();
Reply weights_in_range(const Request& request);

std::string header(std::string_view name, std::string_view value);
Reply busy(int status);  // It asks to be tried again at once, so that no test waits.

bool is_for_weights(const Request& request);
bool downloads_weights(const Request& request);
inline auto sends(const std::string& text) { return Field(&Request::headers, HasSubstr(text)); }

// Has config.json and weights() at kCommit. It gives no redirects, and a bare 404 for anything else.
Reply mirror(const Request& request);

// A repository with a history.
struct Commits {
  enum class Manner { kHub, kMirrorWithLists, kPlainMirror };  // A mirror's 404s are bare.
  using Files = std::map<std::string, std::string>;

  std::map<std::string, Files> files;  // By commit.
  std::string main = kCommit;
  Manner manner = Manner::kHub;

  Reply operator()(const Request& request) const;
};

class Hub : public testing::Test {
 protected:
  Hub();
  ~Hub() override;

  void set(const char* variable, const std::string& value);

  static std::string fetch(const char* file = "model.safetensors", const std::string& model = "owner/name");

  // In seconds. On the fake clock none takes any time.
  static std::vector<double> pauses_in(const std::function<void()>& work);

  void answer_all(const Reply& reply);
  void answer_download(const Reply& reply);

  // The first requests that start with `start`, such as "GET /owner", get these replies, and all others `usual`'s.
  void answer_first(const std::string& start, std::vector<Reply> replies, LoopbackServer::Handler usual = mirror);

  // As plain files in the snapshot, as transformers leaves them where there are no links.
  void cache(const std::string& folder, std::initializer_list<const char*> files, const char* commit = kCommit) const;

  void leave_partial(const std::string& bytes) const;
  std::vector<fs::path> partial_files() const;

  ScratchFolder home;
  fs::path repository = home.path() / "hub/models--owner--name";
  fs::path snapshot = repository / "snapshots" / kCommit;
  LoopbackServer server{mirror};

 private:
  std::map<std::string, std::optional<std::string>> earlier_;
};

}  // namespace floorline::test
