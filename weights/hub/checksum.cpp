#include "weights/hub/checksum.h"

#include <fcntl.h>
#include <openssl/evp.h>

#include <array>
#include <memory>
#include <vector>

#include "base/error.h"
#include "base/open_file.h"
#include "weights/hub/name.h"

namespace floorline::hub {
namespace {

constexpr size_t kHashedAtOnceBytes = 1 << 18;

void check(int status) {
  if (status != 1) fail("OpenSSL could not compute a download's checksum.");
}

std::string hex_digest(const EVP_MD* algorithm, std::string_view prefix, const OpenFile& file) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  check(context && EVP_DigestInit_ex(context.get(), algorithm, nullptr));
  check(EVP_DigestUpdate(context.get(), prefix.data(), prefix.size()));
  std::vector<char> buffer(kHashedAtOnceBytes);
  while (const size_t count = file.read_some(buffer)) check(EVP_DigestUpdate(context.get(), buffer.data(), count));

  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  check(EVP_DigestFinal_ex(context.get(), digest.data(), &size));
  std::string hex;
  for (unsigned i = 0; i < size; ++i) hex += fmt::format("{:02x}", digest[i]);
  return hex;
}

}  // namespace

bool matches_etag(const std::filesystem::path& path, const std::string& etag) {
  const OpenFile file(path, O_RDONLY);
  if (is_hex(etag, 64)) return hex_digest(EVP_sha256(), "", file) == etag;
  if (is_hex(etag, 40))
    return hex_digest(EVP_sha1(), fmt::format("blob {}", file.size().value_or(0)) + '\0', file) == etag;
  return true;
}

}  // namespace floorline::hub
