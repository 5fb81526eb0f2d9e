#include "workspace/undo/restore.hpp"

#include <list>

#include "git/digest.hpp"
#include "git/names.hpp"
#include "os/durable.hpp"
#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/process.hpp"
#include "workspace/undo/listing.hpp"

namespace cordon {
namespace {

constexpr size_t kMostDrafts = 2000;
constexpr const char* kSavedMeanwhile = "it was changed while the undo ran";

bool is_removal(const RestoreStep& step) {
  return step.from.mode != 0 && !step.from.is_left_out() &&
         (step.to.mode == 0 || !step.source.empty() || step.from.is_directory() != step.to.is_directory());
}

class Restorer {
 public:
  Restorer(const ObjectStore& objects, std::vector<RestoreStep>& steps, Progress& progress)
      : objects_(objects), steps_(steps), progress_(progress) {
    for (const RestoreStep& step : steps) sources_.insert(step.source);
  }

  void run() {
    // Removals come first, which also frees the space that the rest needs.
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      if (is_removal(*step)) attempt(*step, [&] { remove(*step); });
    }
    for (RestoreStep& step : steps_) {
      if (step.to.is_directory() && step.source.empty()) attempt(step, [&] { make_directory(step); });
    }
    // What takes the place of a moved file has to wait for the move, and what is in a moved directory cannot.
    put_files([&](const RestoreStep& step) { return !is_in_git(step.path) && !is_source(step.path); });
    move_back();
    put_files([&](const RestoreStep& step) { return is_source(step.path) || is_git_object(step.path); });
    const auto is_lost = [](const RestoreStep& step) { return is_git_object(step.path) && !step.failed.empty(); };
    const bool lacks_objects = std::any_of(steps_.begin(), steps_.end(), is_lost);
    put_files([&](RestoreStep& step) {
      if (!is_in_git(step.path) || is_git_object(step.path)) return false;
      if (lacks_objects && step.from.mode != 0) step.failed = "some of git's objects could not be put back";
      return true;
    });
    std::set<std::string> directories;
    for (const RestoreStep& step : steps_)
      directories.insert({parent_of(step.path), parent_of(step.source.empty() ? step.path : step.source)});
    make_durable({directories.begin(), directories.end()});
  }

 private:
  /// Returns the error's code.
  int attempt(RestoreStep& step, const std::function<void()>& work) {
    if (!step.failed.empty()) return 0;
    progress_.pulse();
    try {
      work();
      return 0;
    } catch (const Error& error) {
      step.failed = error.what();
      return error.code;
    }
  }

  bool is_source(const std::string& path) const { return sources_.contains(path); }

  StillSame still(const TreeEntry& entry) const {
    return [this, entry](int directory, const std::string& name) {
      if (kept_mode(examine(directory, name)) != entry.mode) return false;
      if (S_ISLNK(entry.mode)) return object_id(git_blob_id(link_target(directory, name))) == entry.id;
      const Fd file = open_regular(directory, name);
      return file && objects_.is_content_of(entry.id, file.get());
    };
  }

  /// What it wrote from now on would go into a file that has no name.
  static void require_closed(const std::string& path) {
    if (has_a_writer(path)) fail("a program has it open for writing; stop that first");
  }

  void remove(RestoreStep& step) {
    progress_.count();
    require_closed(step.path);
    if (!step.from.is_directory()) {
      if (!remove_if_same(step.path, still(step.from))) fail("{}", kSavedMeanwhile);
    } else if (S_ISDIR(examine(step.path).st_mode) && !remove_file(step.path)) {
      if (step.source.empty()) full_.push_back(&step);
    }
  }

  /// What no checkpoint holds is moved aside, never overwritten.
  static void clear_the_way(const RestoreStep& step) {
    const mode_t there = examine(step.path).st_mode;
    const bool is_special = there != 0 && !S_ISREG(there) && !S_ISDIR(there) && !S_ISLNK(there);
    if (!is_special && !(step.from.is_left_out() && there != 0)) return;
    if (!is_special && identity_of(step.path) != step.from.id) fail("{}", kSavedMeanwhile);
    move_file(step.path, join_path(parent_of(step.path),
                                   fmt::format("{}.before-undo-{}", name_of(step.path).substr(0, 200), random_hex(2))));
  }

  static void make_directory(const RestoreStep& step) {
    clear_the_way(step);
    put_directory(step.path, step.to.mode);
  }

  void move_back() {
    for (RestoreStep& step : steps_) {
      if (!step.source.empty()) attempt(step, [&] { move_file(step.source, step.path); });
    }
    for (RestoreStep* step : full_) attempt(*step, [&] { remove_file(step->path); });
  }

  /// Drafts reach the disk together, before any of them takes a file's place.
  void put_files(const std::function<bool(RestoreStep&)>& is_due) {
    for (RestoreStep& step : steps_) {
      if (step.to.mode == 0 || step.to.is_directory() || !step.source.empty() || !is_due(step)) continue;
      progress_.count();
      const auto draft = [&] {
        drafts_.emplace_back(
            std::piecewise_construct, std::tuple(&step),
            std::forward_as_tuple(step.path, step.to.mode, [&](const Sink& sink) { objects_.read(step.to.id, sink); }));
      };
      if (attempt(step, draft) == ENOSPC && !drafts_.empty()) {
        put_drafts();
        step.failed.clear();
        attempt(step, draft);
      }
      if (drafts_.size() == kMostDrafts) put_drafts();
    }
    put_drafts();
  }

  void put_drafts() {
    Strings files;
    for (const auto& [step, draft] : drafts_) files.push_back(draft.file());
    make_durable(files);
    for (auto& each : drafts_) {
      RestoreStep& step = *each.first;
      attempt(step, [&] {
        require_closed(step.path);
        clear_the_way(step);
        const bool replaces = step.from.is_file() || S_ISLNK(step.from.mode);
        if (!(replaces ? each.second.replace(still(step.from)) : each.second.create())) fail("{}", kSavedMeanwhile);
      });
    }
    drafts_.clear();
  }

  const ObjectStore& objects_;
  std::vector<RestoreStep>& steps_;
  Progress& progress_;
  std::set<std::string> sources_;
  std::vector<RestoreStep*> full_;  ///< These directories were not empty yet, the innermost first.
  std::list<std::pair<RestoreStep*, Draft>> drafts_;
};

}  // namespace

void restore(const ObjectStore& objects, std::vector<RestoreStep>& steps, Progress& progress) {
  Restorer(objects, steps, progress).run();
}

}  // namespace cordon
