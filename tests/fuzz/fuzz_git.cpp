// libFuzzer's entry for the files of git that Cordon reads. The agent may have written any of them.

#include "fuzz/entry.hpp"
#include "git/branches.hpp"
#include "git/checkout.hpp"
#include "git/commit_reader.cpp"
#include "git/conditions.hpp"
#include "git/config.hpp"
#include "git/digest.hpp"
#include "git/index_merge.hpp"
#include "git/packs.hpp"
#include "git/ref_files.hpp"
#include "git/ref_merge.hpp"
#include "git/reftable.hpp"
#include "git/unfinished.cpp"
#include "git/vetting.hpp"
#include "os/error.hpp"

namespace cordon {
namespace {

void try_index(const std::string& data) {
  const auto index = parse_git_index(data, [&](const std::string&) { return data.substr(data.size() / 2); });
  if (index && !index->empty())
    format_git_index(revert_in_index(*index, {}, {}).value_or(*index), index->front().blob.size());
}

/// Whatever is read, no name may lead out of the git directory when it is stored again.
void try_refs(const GitFiles& files) {
  may_refuse([&] { ids_of_refs(files); });
  may_refuse([&] {
    const GitRefs refs = parse_git_refs(files);
    for (const auto& [name, ref] : refs) {
      revert_ref(name, {}, ref, {ref.value, {}});
      if (name.starts_with("refs/heads/")) has_taken_up(name, refs, refs);
    }
    for (const auto& [path, content] : store_git_refs(refs, files.contains(kReftableList) ? files : GitFiles{})) {
      expect(!path.starts_with('/') && !contains(path, ".."));
    }
  });
}

void try_objects(const std::string& data) {
  for (const auto& item : parse_git_tree(data).value_or(TreeItems{})) expect(!contains(item.first, "/"));
  first_field(data, "tree ");
  const std::string pack = file_with("objects/pack/a.idx", data);
  has_git_object(parent_of(parent_of(pack)), std::string(kSha1Size, data.empty() ? 'a' : data.back()));
  pour_git_pack(pack, [](std::string_view) {});
}

void try_configuration(const std::string& data) {
  static const Policy kPolicy = example_policy();
  const std::string half = data.substr(0, data.size() / 2);
  may_refuse([&] { merge_git_config(half, data, "[a]\nb = c\n", [](const GitSetting&) { return true; }); });
  may_refuse([&] { refused_git_settings(kPolicy, half, data, "/h/p/.git/config"); });
  for (const char* name : {"/h/p/.git/config", "/h/p/.git/commondir", "/h/p/a/.git"})
    may_refuse([&] { is_harmless_git_file(kPolicy, name, data); });
  may_refuse([&] { with_real_places_in_conditions(data, kPolicy); });
  may_refuse([&] { git_pointer_target(data, "/h/p"); });
  commands_of_steps(data);
  commands_of_options(data);
}

}  // namespace

void try_parsers(const std::string& data) {
  const GitFiles in_reftable{{kReftableList, "table\n"}, {"reftable/table", data}};
  try_index(data);
  try_refs({{"packed-refs", data}, {"logs/refs/stash", data}, {"refs/heads/a", data}});
  try_refs(in_reftable);
  may_refuse([&] { delete_in_reftable("MERGE_AUTOSTASH", in_reftable); });
  file_with("refs/heads/a", std::string(40, 'a') + "\n");
  expect(
      read_branches(parent_of(file_with("packed-refs", data)), [](const std::string&) {}).value_or(Branches{}).size() <=
      data.size() + 1);
  try_objects(data);
  try_configuration(data);
}

}  // namespace cordon
