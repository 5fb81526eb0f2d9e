#include "policy/toolchain.hpp"

#include "assets/assets.hpp"
#include "policy/document.hpp"

namespace cordon {
namespace {

void add_toolchain(Toolchains& all, const Section& profile) {
  const Section section =
      profile.section("toolchain", {"registries", "registry_files", "config_variables", "certificate_variables",
                                    "caches", "traces", "rebuilt", "cache_variables", "cache_links", "temp_caches",
                                    "authority_variables", "proxy_variables", "home_variables", "temp_variables",
                                    "documents", "moved_by", "at_any_depth", "instructions"});
  for (const auto& [key, list] : {std::pair{"certificate_variables", &all.certificate_variables},
                                  {"caches", &all.caches},
                                  {"traces", &all.traces},
                                  {"rebuilt", &all.rebuilt},
                                  {"at_any_depth", &all.at_any_depth},
                                  {"instructions", &all.instructions}}) {
    for (const auto& item : section.list(key)) list->push_back(item);
  }
  for (const auto& [key, table] : {std::pair{"registry_files", &all.registry_files},
                                   {"config_variables", &all.config_variables},
                                   {"cache_variables", &all.cache_variables},
                                   {"authority_variables", &all.authority_variables},
                                   {"proxy_variables", &all.proxy_variables},
                                   {"home_variables", &all.home_variables},
                                   {"temp_variables", &all.temp_variables},
                                   {"cache_links", &all.cache_links},
                                   {"temp_caches", &all.temp_caches},
                                   {"documents", &all.documents}}) {
    const Section entries = section.section(key);
    for (const auto& name : entries.keys()) (*table)[name] = entries.text(name);
  }
  const Section moved_by = section.section("moved_by");
  for (const auto& name : moved_by.keys()) {
    all.moved_by[lower(name)] = moved_by.text(name);
    all.variables.push_back(lower(name));
  }
  for (const Section& source :
       section.sections("registries", {"variable", "file", "command", "keys", "member", "depends_on", "main_for"})) {
    all.registries.push_back({source.text("variable"), source.text("file"), source.list("command"), source.list("keys"),
                              source.text("member"), source.list("depends_on"), source.text("main_for")});
    if (!source.text("variable").empty()) all.variables.push_back(lower(source.text("variable")));
  }
}

}  // namespace

void check_toolchain(const Section& profile) {
  Toolchains unused;
  add_toolchain(unused, profile);
}

const Toolchains& toolchains() {
  static const Toolchains kAll = [] {
    Toolchains all;
    for (const auto& [file, text] : shipped_files()) {
      if (file.ends_with(".json") && !contains(file, "/") && contains(text, "\"toolchain\":"))
        add_toolchain(all, Section::parse(text, file, {}));
    }
    return all;
  }();
  return kAll;
}

}  // namespace cordon
