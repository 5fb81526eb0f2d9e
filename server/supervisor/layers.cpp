#include "supervisor/layers.hpp"

#include <algorithm>

#include "git/names.hpp"
#include "loop/background.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/judge.hpp"
#include "supervisor/redacted_copies.hpp"
#include "workspace/review/project_clone.hpp"

namespace cordon {
namespace {

constexpr size_t kMostJournalled = 20;

}  // namespace

void Layers::provide(const Policy& policy) {
  const SessionDir& session = cache_.session();
  for (const auto& root : policy.layers) {
    if (find(root) != nullptr) continue;
    try {
      Layer layer = Layer::prepare(session, root);
      if (policy.wants_clone) {
        cloned_ = std::move(layer);
        return cache_.update([&](SessionState& record) { record.clone = clone_path(session, root); });
      }
      if (root == policy.home && !cache_.record().scratch) take_caches(layer, session.state(), policy.project);
      backend_.open_layer(root, layer.place());
      watch_.add(std::move(layer));
    } catch (const Error& error) {
      return cache_.update([&](SessionState& record) { record.failed_layers[root] = error.what(); });
    }
  }
  if (!policy.wants_caches || caches_) return;
  claim_caches(policy);
  cache_.update([&](SessionState& record) { record.caches = caches_->directory; });
}

const Layer* Layers::find(const std::string& root) const {
  return cloned_ && cloned_->root() == root ? &*cloned_ : watch_.find(root);
}

void Layers::claim_caches(const Policy& policy) {
  constexpr size_t kMostTries = 8;
  // A private home stays as it is if an earlier session's changes cannot be moved out of it.
  for (std::vector<PrivateCaches> unusable;;) {
    PrivateCaches caches(cache_.session().state(), policy.project, policy.home);
    try {
      if (backend_.capabilities().has_own_commands()) home_.emplace(cache_.session(), policy.home, caches);
      caches_ = std::move(caches);
      return;
    } catch (const Error&) {
      unusable.push_back(std::move(caches));
      if (unusable.size() == kMostTries) throw;
    }
  }
}

void Layers::refresh_home() {
  const PolicyPtr& policy = cache_.loaded().policy;
  Strings paths = home_ ? home_->refresh(policy, redacted_copies(cache_.record().temp, *policy)) : Strings{};
  if (paths.empty()) return;
  const std::string text = fmt::format(
      "changes to {} are held in the session's private home: commands see them through $HOME, and the real files, "
      "which file tools see, are unchanged until the user types /cordon:apply. /cordon:diff shows them",
      display_paths(*policy, paths));
  paths.resize(std::min(paths.size(), kMostJournalled));
  notifier_.announce(LayeredEvent{paths}, text);
}

void Layers::drain_events(const Policy& policy) {
  refresh_home();
  Strings paths;
  for (const auto& path : watch_.drain_events()) {
    // With the project or a repository in a layer, all work there is held, and once is enough to say so.
    const std::string whole =
        within(path, policy.project) ? policy.project : (is_in_git(path) ? parent_of(git_directory_of(path)) : path);
    if (whole == path || told_of_.insert(whole).second) paths.push_back(whole);
  }
  if (paths.empty()) return;
  const std::string text = fmt::format(
      "changes to {} are held in a layer: the sandbox sees them, and the real files are "
      "unchanged until the user types /cordon:apply. /cordon:diff shows them",
      display_paths(policy, paths));
  paths.resize(std::min(paths.size(), kMostJournalled));
  notifier_.announce(LayeredEvent{paths}, text);
}

bool Layers::differs_at(const Policy& policy, const std::string& path) const {
  const FileRule* own = Walk::to(policy, path, Via::Tool).layer();
  if (own != nullptr && find(own->path)->differs_at(path)) return true;
  return std::any_of(policy.layers.begin(), policy.layers.end(), [&](const std::string& root) {
    return root != path && within(root, path) && find(root)->differs_at(root);
  });
}

void Layers::finish() {
  const SessionState& record = cache_.record();
  const Layer* home = watch_.find(record.home);
  if (home != nullptr && !record.scratch) hand_on_caches(*home, cache_.session().state(), record.project);
  if (home_) logging_failure([this] { home_->give_back(); });
  caches_.reset();
}

}  // namespace cordon
