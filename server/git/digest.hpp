#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace cordon {

/// The lengths, in bytes, of git's two kinds of id.
constexpr size_t kSha1Size = 20;
constexpr size_t kSha256Size = 32;

/// SHA-1 or SHA-256, as `size` says.
class Digest {
 public:
  explicit Digest(size_t size = kSha1Size);
  /// Begins the id that git gives to an object.
  static Digest of_object(std::string_view type, uint64_t size);

  Digest& add(std::string_view bytes);
  /// Raw bytes.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

/// Raw bytes.
std::string git_blob_id(std::string_view content);
std::string git_hex_id(std::string_view raw);
/// Empty if the text is not hexadecimal.
std::string git_raw_id(std::string_view hex);

}  // namespace cordon
