#include "workspace/review/own_changes.hpp"

#include <set>

#include "os/hostile.hpp"
#include "os/path.hpp"

namespace cordon {
namespace {

class OwnComparison {
 public:
  OwnComparison(const OwnVersion& version, std::vector<Change>& changes) : version_(version), changes_(changes) {}

  void compare(const std::string& path) {
    const std::string own = version_.own_of(path);
    const std::string base = version_.base_of(path);
    const unsigned ours = mode_of(examine(own));
    const unsigned real = mode_of(version_.examine_real(path));
    const unsigned was = mode_of(examine(base));
    const auto is_same = [](const std::string& one, unsigned mode, const std::string& other, unsigned other_mode) {
      if (S_ISDIR(mode) || S_ISDIR(other_mode)) return S_ISDIR(mode) && S_ISDIR(other_mode);
      return mode == other_mode && (mode == 0 || same_content(one, other));
    };
    std::set<std::string> names;
    for (const auto& directory : {own, path}) {
      for (const auto& entry : list_directory(open_directory(directory).get())) names.insert(entry.name);
    }
    names.erase(kDraftName);
    // What only the user has changed is no change of the session's.
    if (!is_same(own, ours, path, real) && !is_same(own, ours, base, was)) {
      Change change{path, ours == 0 ? "" : own, real, ours, version_stamp(path)};
      change.own = &version_;
      change.conflict = !is_same(base, was, path, real) || (ours != 0 && real != 0 && S_ISDIR(ours) != S_ISDIR(real));
      change.implied = (ours == 0 || real == 0) && !names.empty();
      if (S_ISREG(was)) change.base = base;
      changes_.push_back(std::move(change));
    }
    for (const auto& name : names) compare(join_path(path, name));
  }

 private:
  const OwnVersion& version_;
  std::vector<Change>& changes_;
};

}  // namespace

void add_own_changes(const OwnVersion& version, std::vector<Change>& changes) {
  OwnComparison(version, changes).compare(version.place());
}

}  // namespace cordon
