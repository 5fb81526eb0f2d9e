#include "listener/linux/git_runs.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/platform.hpp"
#include "os/rewrite.hpp"

namespace cordon {
namespace {

bool has_ended(const Fd& process) { return faccessat(process.get(), "cwd", F_OK, 0) != 0; }

/// The rest of the supervisor has to be able to open files too.
bool is_affordable(const Fd& file) {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 && static_cast<rlim_t>(file.get()) < limit.rlim_cur / 2;
}

bool refill(const Fd& file, const Fd& content) {
  struct stat old {};
  bool written = fstat(content.get(), &old) == 0;
  pour(content.get(), [&](std::string_view piece) { written = written && write_all(file.get(), piece); });
  return written && fchmod(file.get(), old.st_mode & 0777) == 0 && futimens(file.get(), times_of(old).data()) == 0;
}

}  // namespace

std::optional<GitRuns::Step> GitRuns::step_for(const WriteCall& call, const Spot& target) {
  const int directory = target.directory.get();
  if (target.mode == 0) {
    if (!call.creates() || call.kind == WriteKind::Rename) return std::nullopt;
    return Step{{call.kind == WriteKind::MakeDirectory ? WriteKind::RemoveDirectory : WriteKind::Remove, target.path}};
  }
  if (call.kind == WriteKind::RemoveDirectory && S_ISDIR(target.mode))
    return Step{{.kind = WriteKind::MakeDirectory, .path = target.path, .mode = target.mode}};
  if (call.kind != WriteKind::Remove || S_ISDIR(target.mode)) return std::nullopt;
  if (S_ISLNK(target.mode)) return Step{{WriteKind::Symlink, target.path, link_target(directory, target.name)}};
  Step step{{WriteKind::Open, target.path, "", O_WRONLY | O_CREAT | O_EXCL, 0600}};
  if (S_ISREG(target.mode)) step.content = open_regular(directory, target.name);
  if (!is_affordable(step.content)) step.content.reset();
  return step;
}

GitRuns::Run& GitRuns::run_of(Caller& caller) {
  if (!runs_.contains(caller.thread().id)) forget_ended();
  return runs_.try_emplace(caller.thread().id, Run{caller.process()}).first->second;
}

void GitRuns::add(Caller& caller, Step step) {
  // It is enough for a few hundred thousand files.
  constexpr size_t kMostBytes = size_t{128} << 20;
  Run& run = run_of(caller);
  size_t bytes = 0;
  for (const auto& [id, each] : runs_) bytes += each.bytes;
  run.whole = run.whole && bytes < kMostBytes;
  if (!run.whole) return;
  run.bytes += sizeof step + step.undo.path.size() + step.undo.source.size();
  run.steps.push_back(std::move(step));
}

bool GitRuns::put_back(Caller& caller, const std::function<WriteResult(const WriteCall&)>& write) {
  Run& run = run_of(caller);
  run.stopped = true;
  bool all = run.whole;
  for (; !run.steps.empty(); run.steps.pop_back()) {
    const Step& step = run.steps.back();
    const bool lost = step.undo.kind == WriteKind::Open && !step.content;
    const WriteResult result = lost ? WriteResult{} : write(step.undo);
    // A step is noted before the kernel takes it, so it may never have happened.
    const bool as_before = result.error == 0 || result.error == (step.undo.creates() ? EEXIST : ENOENT);
    const bool done = result.by == WriteResult::By::Supervisor && as_before;
    if (!done || (result.file && !refill(*result.file, step.content))) all = false;
  }
  return all;
}

bool GitRuns::is_stopped(pid_t thread) {
  const auto found = runs_.find(thread);
  return found != runs_.end() && found->second.stopped && !has_ended(*found->second.process);
}

void GitRuns::forget_ended() {
  std::erase_if(runs_, [](const auto& each) { return has_ended(*each.second.process); });
}

}  // namespace cordon
