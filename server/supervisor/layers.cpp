#include "supervisor/layers.hpp"

#include <algorithm>

#include "git/names.hpp"
#include "loop/background.hpp"
#include "os/error.hpp"
#include "os/path.hpp"
#include "policy/judge.hpp"
#include "supervisor/redacted_copies.hpp"
#include "workspace/review/installs.hpp"
#include "workspace/review/project_clone.hpp"

namespace cordon {
namespace {

/// `how` goes on from "are held".
void announce_held(Notifier& notifier, const Policy& policy, Strings paths, const char* how) {
  constexpr size_t kMostJournalled = 20;
  if (paths.empty()) return;
  const std::string text =
      fmt::format("changes to {} are held {}. /cordon:diff shows them", display_paths(policy, paths), how);
  paths.resize(std::min(paths.size(), kMostJournalled));
  notifier.announce(LayeredEvent{paths}, text);
}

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
      if (root == policy.home && !cache_.record().scratch) {
        take_caches(layer, session.state(), policy.project);
        take_installs(layer, session, policy.project);
      }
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
  if (backend_.capabilities().has_own_commands() && !cache_.record().scratch)
    took_installs_ =
        take_installs(Layer::without_overlay(cache_.session(), policy.home), cache_.session(), policy.project);
  // A private home stays as it is if an earlier session's changes cannot be moved out of it.
  for (std::vector<PrivateCaches> unusable;;) {
    PrivateCaches caches(cache_.session().state(), policy.project);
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

/// A package manager writes hundreds of files, over many seconds.
Strings Layers::without_installs(Strings paths, const Policy& policy, CallId call) {
  const auto others = std::stable_partition(paths.begin(), paths.end(),
                                            [&](const auto& path) { return is_install(path, policy.home); });
  Strings installs(paths.begin(), others);
  paths.erase(paths.begin(), others);
  std::erase_if(installs, [](const std::string& path) { return contains(path, "/__pycache__/"); });
  if (installs.empty() || std::exchange(told_of_installs_, call) == call) return paths;
  offer_installs(cache_.session(), policy.project);
  announce_held(notifier_, policy, std::move(installs),
                "in a layer, like all that this command installs. This session and the project's later ones have them, "
                "and the user's own home does not until they type /cordon:apply");
  return paths;
}

void Layers::refresh_home(CallId call) {
  const PolicyPtr& policy = cache_.loaded().policy;
  Strings paths = home_ ? home_->refresh(policy, redacted_copies(cache_.record().temp, *policy)) : Strings{};
  if (caches_ && std::exchange(linked_for_, policy) != policy) {
    const std::string own = private_home_of(*policy, backend_.capabilities());
    caches_->link_settings(own.empty() ? policy->home : own);
  }
  if (home_ && std::exchange(took_installs_, false))
    std::erase_if(paths, [&](const std::string& path) { return is_install(path, policy->home); });
  announce_held(notifier_, *policy, without_installs(std::move(paths), *policy, call),
                "in the session's private home: commands see them through $HOME, and the real files, which file tools "
                "see, are unchanged until the user types /cordon:apply");
}

void Layers::drain_events(const Policy& policy, CallId call) {
  refresh_home(call);
  Strings paths;
  for (const auto& path : without_installs(watch_.drain_events(), policy, call)) {
    // With the project or a repository in a layer, all work there is held, and once is enough to say so.
    const std::string whole =
        within(path, policy.project) ? policy.project : (is_in_git(path) ? parent_of(git_directory_of(path)) : path);
    if (whole == path || told_of_.insert(whole).second) paths.push_back(whole);
  }
  announce_held(
      notifier_, policy, std::move(paths),
      "in a layer: the sandbox sees them, and the real files are unchanged until the user types /cordon:apply");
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
