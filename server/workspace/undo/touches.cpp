#include "workspace/undo/touches.hpp"

#include "git/names.hpp"
#include "os/hostile.hpp"
#include "os/path.hpp"
#include "os/platform.hpp"
#include "os/process.hpp"

namespace cordon {

void Touches::set_roots(const Strings& roots) {
  const std::lock_guard lock(mutex_);
  roots_ = roots;
}

bool Touches::is_in_roots(const std::string& path) const {
  return std::any_of(roots_.begin(), roots_.end(),
                     [&](const auto& root) { return path.empty() || within(path, root); });
}

unsigned Touches::why_left_out(const std::string& path) const {
  for (size_t end = path.rfind('/'); end != 0 && end != kNone; end = path.rfind('/', end - 1)) {
    if (const auto found = left_out_.find(std::string_view(path).substr(0, end)); found != left_out_.end())
      return found->second;
  }
  return 0;
}

bool Touches::needs_checkpoint(const Writer& writer, const Touch& touch) {
  const std::lock_guard lock(mutex_);
  if (touch.path.empty() || !is_in_roots(touch.path) || why_left_out(touch.path) != 0) return false;
  // git makes each object under one name, and links it to another.
  if (is_git_object(touch.path) || is_git_lock(touch.path)) return false;
  if (const Mark* mark = marks_.find(touch.path)) return mark->writer->key != writer.key;
  return touch.changed_ns != 0 && (touch.deep || touch.changed_ns >= checkpoint_ns_);
}

void Touches::note(const WriterPtr& writer, const Touch& touch, Terms terms) {
  const std::lock_guard lock(mutex_);
  if (!is_in_roots(touch.path) || is_git_lock(touch.path)) return;
  if (!touch.path.empty() && terms.held_until == 0) last_ms_ = now_ms();
  Mark* mark = nullptr;
  if (touch.path.empty()) {
    const auto is_theirs = [&](const Mark& each) { return each.writer == writer; };
    const auto found = std::find_if(marks_.blind.begin(), marks_.blind.end(), is_theirs);
    mark = found != marks_.blind.end()
               ? &*found
               : &marks_.blind.emplace_back(
                     Mark{.writer = nullptr, .since_ns = touch.changed_ns != 0 ? touch.changed_ns : file_clock_ns()});
  } else {
    const bool existed = touch.changed_ns != 0;
    const Mark fresh{.writer = nullptr, .existed = existed, .was_free = !existed && marks_.find(touch.path) == nullptr};
    mark = &marks_.paths.try_emplace(touch.path, fresh).first->second;
    mark->since_ns = now_ns();
    const bool in_place = touch.rewritten != 0 && why_left_out(touch.path) == 0;
    if (in_place && touch.has_other_names) mark->linked = touch.rewritten;
    if (in_place && !mark->writer) mark->open_elsewhere = has_a_writer(touch.path);
  }
  const bool is_news = mark->writer != writer || (touch.deep && !mark->deep);
  mark->writer = writer;
  mark->deep = mark->deep || touch.deep;
  mark->shared = mark->shared || terms.shared;
  mark->saves += touch.saves;
  mark->held_until = std::max(mark->held_until, terms.held_until);
  mark->settled = false;
  if (is_news) log_.add(touch.path, *mark);
  if (!touch.is_over) return;
  // A rename has two.
  UnderWay& call = under_way_[touch.thread];
  call = {touch.is_over, {touch.path, call.paths.empty() ? touch.path : call.paths.front()}};
}

void Touches::finish(const WriterPtr& writer, Touch touch) {
  {
    const std::lock_guard lock(mutex_);
    const auto release = [&](Mark& mark) {
      if (mark.writer != writer) return;
      mark.held_until = 0;
      touch.saves = 0;
    };
    if (const auto found = marks_.paths.find(touch.path); found != marks_.paths.end()) release(found->second);
    for (Mark& mark : marks_.blind) release(mark);
  }
  if (!touch.path.empty()) touch.changed_ns = now_ns();
  note(writer, touch, {});
}

Touches::Summary Touches::summary() {
  constexpr size_t kMany = 1000;
  const std::lock_guard lock(mutex_);
  Summary summary{.any = !marks_.empty(), .only_many_new = marks_.paths.size() > kMany, .last_ms = last_ms_};
  for (const Mark& mark : marks_.blind) summary.held_until = std::max(summary.held_until, mark.held_until);
  for (const auto& [path, mark] : marks_.paths) {
    summary.held_until = std::max(summary.held_until, mark.held_until);
    summary.unseen = summary.unseen || (mark.open_elsewhere && mark.settled);
    summary.through_links = summary.through_links || mark.linked != 0;
    if (!mark.existed) continue;
    summary.only_many_new = false;
    summary.unseen = summary.unseen || why_left_out(path) == TreeEntry::kLargeDirectory;
  }
  return summary;
}

int64_t Touches::begin_checkpoint(const Running& running) {
  const std::lock_guard lock(mutex_);
  const int64_t began = file_clock_ns();
  std::erase_if(under_way_, [&](const auto& each) { return running.empty() || each.second.is_over(); });
  std::set<std::string> pending;
  for (const auto& [thread, call] : under_way_) pending.insert(call.paths.begin(), call.paths.end());
  for (auto& [path, mark] : marks_.paths) {
    const bool runs = running.contains(mark.writer->key);
    const bool is_open = (runs || mark.outlasted) && why_left_out(path) == 0 && has_a_writer(path);
    // It was kept for a descriptor that cannot have been the writer's.
    mark.open_elsewhere = mark.open_elsewhere || (is_open && !runs);
    mark.outlasted = is_open;
    mark.settled = !(runs && (is_open || pending.contains(path))) && mark.held_until <= now_ms();
  }
  for (Mark& mark : marks_.blind) {
    const auto writer = running.find(mark.writer->key);
    const bool goes_on = writer != running.end() && (writer->second || pending.contains(""));
    mark.settled = !goes_on && mark.held_until <= now_ms();
    // The log's time then says that the writer has lasted until now.
    log_.add("", mark);
  }
  return began;
}

Marks Touches::marks_for_checkpoint(const Saves& saves, const LeftOutDirectories& left_out) {
  const std::lock_guard lock(mutex_);
  for (const auto& [path, why] : left_out) left_out_[path] = why;
  for (const auto& [path, count] : saves) {
    const Mark* cover = is_git_object(path) ? nullptr : marks_.find(path);
    if (cover == nullptr) continue;
    Mark& mark =
        marks_.paths.try_emplace(path, Mark{.writer = cover->writer, .since_ns = cover->since_ns, .settled = true})
            .first->second;
    mark.shared = mark.shared || count > mark.saves;
    mark.saves = std::max(mark.saves - count, 0);
  }
  return marks_;
}

void Touches::end_checkpoint(int64_t began) {
  const std::lock_guard lock(mutex_);
  checkpoint_ns_ = began;
  const bool had_any = !marks_.empty();
  std::erase_if(marks_.paths, [](const auto& each) { return each.second.settled; });
  std::erase_if(marks_.blind, [](const Mark& mark) { return mark.settled; });
  for (auto& [path, mark] : marks_.paths) {
    mark.was_free = false;
    if (mark.since_ns < began) mark.shared = mark.existed = false;
  }
  if (!std::exchange(logging_, true) || had_any) log_.start_over(marks_);
}

void Touches::close() {
  const std::lock_guard lock(mutex_);
  if (logging_) log_.remove();
  roots_.clear();
}

}  // namespace cordon
