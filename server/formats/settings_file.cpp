#include "formats/settings_file.hpp"

#include "formats/line_formats.hpp"
#include "formats/tree_formats.hpp"
#include "git/config.hpp"
#include "os/error.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

std::string edit_git_config(const std::string& text, const SettingEdit& edit) {
  const auto settings = parse_git_config(text);
  if (!settings) fail("it is not valid git configuration");
  std::vector<GitSetting> kept;
  for (GitSetting setting : *settings) {
    const auto value = edit({setting.section, setting.subsection.value_or(""), setting.key}, setting.value);
    if (!value) continue;
    setting.value = *value;
    kept.push_back(std::move(setting));
  }
  return format_git_config(kept);
}

SettingsFormat guess_format(const std::string& text) {
  if (trim(text).starts_with('<')) return SettingsFormat::Xml;
  if (trim(text).starts_with('{')) return SettingsFormat::Jsonc;
  for (const SettingsFormat format : {SettingsFormat::Toml, SettingsFormat::Yaml}) {
    try {
      values_in_settings(format, text, [](const std::string&) { return false; });
      return format;
    } catch (const Error&) {
      // The next one may fit.
    }
  }
  return SettingsFormat::Ini;
}

}  // namespace

SettingsFormat format_of_settings(const std::string& usual_path) {
  static const std::vector<std::pair<SettingsFormat, Strings>> kEndings{
      {SettingsFormat::Toml, {".toml", ".cargo/config", ".cargo/credentials"}},
      {SettingsFormat::Yaml, {".yml", ".yaml", ".condarc", ".mambarc", ".gemrc", ".bundle/config"}},
      {SettingsFormat::Xml, {".xml", "/NuGet.Config"}},
      {SettingsFormat::Jsonc, {".json", ".jsonc"}},
      {SettingsFormat::Ini, {".ini", "/pip.conf", ".hgrc"}},
      {SettingsFormat::Properties, {".properties"}},
      {SettingsFormat::Lines, {"npmrc", "/pnpm/rc", ".yarnrc", "/go/env", ".list", ".sources"}},
      {SettingsFormat::Netrc, {".netrc"}},
      {SettingsFormat::Git, {"gitconfig", "/git/config"}},
      {SettingsFormat::Shell,
       {"shrc", "profile", "_login", "_aliases", ".zshenv", ".zlogin", ".xsessionrc", ".sh", ".zsh", ".fish"}}};
  for (const auto& [format, endings] : kEndings) {
    for (const auto& ending : endings) {
      if (usual_path.ends_with(ending)) return format;
    }
  }
  return SettingsFormat::Unknown;
}

std::string edit_settings(SettingsFormat format, const std::string& text, const SettingEdit& edit) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) return edit_settings(format, text.substr(kByteOrderMark.size()), edit);
  if (format != SettingsFormat::Xml && format != SettingsFormat::Git && text.find('\0') != kNone)
    fail("it is not UTF-8 text");
  switch (format) {
    case SettingsFormat::Unknown:
      return edit_settings(guess_format(text), text, edit);
    case SettingsFormat::Lines:
    case SettingsFormat::Properties:
      return edit_lines(format, text, edit);
    case SettingsFormat::Ini:
      return edit_ini(text, edit);
    case SettingsFormat::Toml:
      return edit_toml(text, edit);
    case SettingsFormat::Yaml:
      return edit_yaml(text, edit);
    case SettingsFormat::Xml:
      return edit_xml(text, edit);
    case SettingsFormat::Jsonc:
      return edit_json(text, edit);
    case SettingsFormat::Git:
      return edit_git_config(text, edit);
    case SettingsFormat::Netrc:
      return edit_netrc(text, edit);
    case SettingsFormat::Shell:
      break;
  }
  fail("a script has no settings");
}

Strings values_in_settings(SettingsFormat format, const std::string& text,
                           const std::function<bool(const std::string& key)>& is_wanted) {
  Strings values;
  edit_settings(format, text, [&](const Strings& keys, const std::string& value) {
    if (is_wanted(lower(join(keys, ".")))) values.push_back(value);
    return std::optional(value);
  });
  return values;
}

}  // namespace cordon
