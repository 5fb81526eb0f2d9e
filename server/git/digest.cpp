#include "git/digest.hpp"

#include <openssl/evp.h>

#include <array>
#include <boost/algorithm/hex.hpp>

#include "os/error.hpp"

namespace cordon {

Digest::Digest(size_t size) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  // Looking the algorithm up takes longer than hashing a small file does.
  static const EVP_MD* const kSha1 = EVP_MD_fetch(nullptr, "SHA1", nullptr);
  if (!context_ || EVP_DigestInit_ex(context_.get(), size == kSha1Size ? kSha1 : EVP_sha256(), nullptr) != 1)
    fail("cannot compute a hash");
}

Digest Digest::of_object(std::string_view type, uint64_t size) {
  Digest digest;
  digest.add(fmt::format("{} {}{}", type, size, '\0'));
  return digest;
}

Digest& Digest::add(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
  return *this;
}

std::string Digest::finish() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  unsigned size = 0;
  EVP_DigestFinal_ex(context_.get(), bytes.data(), &size);
  return {bytes.begin(), bytes.begin() + size};
}

std::string git_blob_id(std::string_view content) {
  return Digest::of_object("blob", content.size()).add(content).finish();
}

std::string git_hex_id(std::string_view raw) { return boost::algorithm::hex_lower(std::string(raw)); }

std::string git_raw_id(std::string_view hex) {
  if (hex.size() % 2 != 0 || hex.find_first_not_of("0123456789abcdef") != std::string_view::npos) return "";
  return boost::algorithm::unhex(std::string(hex));
}

}  // namespace cordon
