#include "session/inspection.hpp"

#include "formats/redact.hpp"
#include "git/config.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/named_files.hpp"
#include "os/path.hpp"
#include "policy/toolchain.hpp"

namespace cordon {
namespace {

Strings files_under(const Strings& keys, SettingsFormat format, const std::string& text, const std::string& home) {
  Strings paths;
  for (std::string value : values_in_settings(format, text, [&](const std::string& key) {
         return std::any_of(keys.begin(), keys.end(), [&](const auto& each) { return wildcard_match(each, key); });
       })) {
    std::erase(value, '"');
    if (value.starts_with('/') || value.starts_with("~/")) paths.push_back(normalize(absolute(value, "/", home)));
  }
  return paths;
}

}  // namespace

Inspection inspect_settings(const std::string& path, const std::string& usual, const std::string& home) {
  Inspection found{.path = path};
  if (!exists(path)) return found;
  try {
    found.path = resolve(path).path;
    if (file_type(found.path) != FileType::File || access(found.path.c_str(), R_OK) != 0) return found;
    const auto text = read_untrusted(found.path, kMaxDocument);
    if (!text) fail("it is larger than 1 MiB");
    const SettingsFormat format = format_of_settings(usual);
    found.needs_its_includes = format == SettingsFormat::Git;
    found.has_credentials = without_credentials(format, *text, [&](const std::string& typed) {
                              found.includes.push_back(normalize(absolute(typed, parent_of(path), home)));
                              return typed;
                            }).differs;
    if (format != SettingsFormat::Shell) {
      found.authority_files = files_under(toolchains().authority_keys, format, *text, home);
      found.named_files = files_under(toolchains().file_keys, format, *text, home);
    }
    const std::string implied =
        name_of(path) == "config.fish" ? ". " + shell_quote(parent_of(path)) + "/conf.d/*.fish\n" : "";
    if (format == SettingsFormat::Shell) found.includes = files_sourced_by(implied + *text, home, {{"HOME", home}});
    std::erase_if(found.includes, [](const auto& file) { return within(file, "/usr") || within(file, "/dev"); });
  } catch (const Error& error) {
    found.has_credentials = true;
    found.problem = error.what();
  }
  return found;
}

}  // namespace cordon
