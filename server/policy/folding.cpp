#include "policy/folding.hpp"

#include <utf8proc.h>

#include <memory>

#include "os/text.hpp"

namespace cordon {

std::string fold_name(std::string_view name) {
  if (std::all_of(name.begin(), name.end(), [](unsigned char c) { return c < 0x80; })) return lower(name);
  // Such a file system also takes a Kelvin sign for a "k", and an accent for the same however it is encoded.
  constexpr auto kOptions = static_cast<utf8proc_option_t>(UTF8PROC_CASEFOLD | UTF8PROC_DECOMPOSE | UTF8PROC_IGNORE);
  utf8proc_uint8_t* mapped = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name), &mapped, kOptions);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
  if (size >= 0) return {reinterpret_cast<const char*>(mapped), static_cast<size_t>(size)};
  // A name that is not UTF-8 must not change how the rest of its path is folded.
  const size_t slash = name.rfind('/');
  return slash == kNone ? lower(name) : fold_name(name.substr(0, slash)) + "/" + fold_name(name.substr(slash + 1));
}

}  // namespace cordon
