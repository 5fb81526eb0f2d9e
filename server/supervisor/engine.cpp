#include "supervisor/engine.hpp"

#include "containers/layout.hpp"
#include "loop/background.hpp"
#include "os/hostile.hpp"
#include "session/journal.hpp"
#include "supervisor/container_mounts.hpp"

namespace cordon {
namespace {

constexpr size_t kMostContainers = 256;
constexpr size_t kMostWantedMounts = 256;

std::string inert(const std::string& text) { return escape_controls(shortened(text, 300)); }

Strings paths_of(const std::vector<Piece>& pieces) {
  Strings paths;
  for (const Piece& piece : pieces) paths.push_back(piece.path);
  return paths;
}

bool overlaps_any(const Piece& piece, const std::vector<Piece>& others) {
  return std::any_of(others.begin(), others.end(), [&](const Piece& other) {
    return other.id == piece.id || within(other.path, piece.path) || within(piece.path, other.path);
  });
}

}  // namespace

Engine::Engine(Parts parts, std::shared_ptr<Lender> lender, const StartEngine& start)
    : parts_(parts),
      lender_(std::move(lender)),
      has_ids_(start.setup.users.count > 0),
      process_(std::make_shared<EngineProcess>(parts.io, start)) {}

Borrower Engine::borrower() {
  return {*process_->ready().user_namespace, [this](const LoanPart& part) { process_->ask(part); }};
}

Loan Engine::borrow(const LoanWish& wish) {
  if (ended_) fail("the engine has been stopped");
  const Guards guards = parts_.guard.guards();
  try {
    return lender_->lend(guards, wish, borrower());
  } catch (const Error& error) {
    fail("cannot mount {}: {}", display_path(guards.policy, wish.path), error.what());
  }
}

/// The user's own rootless containers have the same ids as the engine, which must not take their files.
Async<Loan> Engine::borrow_for_container(LoanWish wish) {
  while (true) {
    Loan loan = borrow(wish);
    if (!wish.no_pieces.empty())
      loan.obstacle = describe_foreign_files(*parts_.cache.loaded().policy, wish.no_pieces[0]);
    TendOwners search{TendOwners::Job::Find, {}};
    for (const Piece& piece : has_ids_&& geteuid() != 0 ? loan.pieces : std::vector<Piece>{}) {
      if (!overlaps_any(piece, lent_)) search.pieces.push_back(piece.id);
    }
    const Strings cleared = co_await process_->tend_owners(search);
    Strings taken = search.pieces;
    for (const auto& id : cleared) std::erase(taken, id);
    if (taken.empty()) co_return loan;
    for (const Piece& piece : loan.pieces) {
      if (std::count(taken.begin(), taken.end(), piece.id) > 0) wish.no_pieces.push_back(piece.path);
    }
  }
}

void Engine::explain(const std::string& text) {
  if (!text.empty() && explanations_.size() < kMostWantedMounts &&
      std::count(explanations_.begin(), explanations_.end(), text) == 0)
    parts_.notifier.tell_model(explanations_.emplace_back(text));
}

Async<> Engine::start(std::function<void()> on_end) {
  co_await process_->wait_until_ready();
  if (ended_) co_return;
  for (const char* path : kSystemDirectories) {
    if (file_type(path) != FileType::Directory) continue;
    borrow({path, LoanWish::Use::System});
    process_->ask(AttachLoan{path});
  }
  const SharedFd requests = process_->ask(LaunchEngine{});
  parts_.egress.link_engine(lender_->network([process = process_](int family, int type, int protocol) {
    return std::move(*process->ask(MakeEngineSocket{family, type, protocol}));
  }));
  requests_.emplace(parts_.io, std::move(*requests), [this](Fd runtime) {
    if (runtimes_ < kMostContainers)
      in_background(parts_.io,
                    serve(shared_from_this(), std::make_shared<AsyncChannel>(parts_.io, std::move(runtime))));
  });
  ending_.emplace(parts_.io, process_->ready().ended->get(), std::move(on_end));
}

Async<> Engine::serve(std::shared_ptr<Engine> self, std::shared_ptr<AsyncChannel> runtime) {
  ++runtimes_;
  ContainerPtr container;
  try {
    while (true) {
      const auto message = co_await runtime->receive();
      if (!message || ended_) break;
      const auto request = decode<RuntimeRequest>(*message);
      if (const auto* start = std::get_if<StartContainer>(&request); start != nullptr && !container) {
        container = std::make_shared<Container>();
        const Strings places = co_await prepare(*start, container);
        runtime->send(encode(Answer<Strings>(places)));
        continue;
      }
      if (const auto* entering = std::get_if<EnterContainer>(&request)) {
        co_await enter(entering->id);
      } else if (const auto* failed = std::get_if<ContainerFailed>(&request)) {
        parts_.notifier.tell_model("a container could not start; its runtime says: " + inert(failed->reason));
      } else {
        created(std::get<ContainerCreated>(request), container);
      }
      runtime->send(encode(Answer<Done>(Done{})));
      break;
    }
  } catch (const std::exception& error) {
    const auto* own = dynamic_cast<const Error*>(&error);
    // A refusal has been explained.
    if (own == nullptr || own->code != EACCES)
      parts_.notifier.tell_model(std::string("a container could not start: ") + error.what());
    runtime->send(failure_message(Error(error.what())));
  }
  --runtimes_;
  if (!container || ended_) co_return;
  container->over = container->over || !container->process;
  for (const auto& place : container->places) process_->ask(DetachLoan{place});
  co_await settle_for(std::move(self));
}

Async<Strings> Engine::prepare(StartContainer request, ContainerPtr container) {
  const Turn::Held turn = co_await owners_.take();
  if (containers_.size() >= kMostContainers) fail("a session can run {} containers at a time", kMostContainers);
  if (request.mounts.size() > kMostWantedMounts) fail("a container can have {} mounts", kMostWantedMounts);
  const auto is_lent = [](const WantedMount& mount) { return !mount.source.empty(); };
  // What has been saved until now is not the container's.
  if (std::any_of(request.mounts.begin(), request.mounts.end(), is_lent)) co_await parts_.checkpointer.before(nullptr);
  parts_.policy.current();
  if (ended_) fail("the engine has been stopped");

  container->status = {inert(request.name), inert(request.image), {}};
  container->started_by = open_call();
  containers_.push_back(container);
  process_->ask(RefreshLoans{});
  Strings places;
  Strings written;
  std::exception_ptr failure;
  try {
    for (const WantedMount& mount : request.mounts) {
      places.emplace_back();
      if (is_lent(mount)) places.back() = co_await lend(mount, request, container, written);
    }
  } catch (const Error&) {
    failure = std::current_exception();
  }
  // The engine keeps the mounts that it has got, even if the container does not start.
  const ContainerStatus& status = container->status;
  if (!failure || !status.mounts.empty())
    journal(parts_.cache.session(), ContainerEvent{status.name, status.image, status.mounts});
  for (const Piece& piece : container->pieces) written.push_back(piece.path);
  if (!ended_) parts_.checkpointer.note_containers(written, open_call());
  if (failure) std::rethrow_exception(failure);
  const TendOwners owners{TendOwners::Job::GiveBack, pieces_left_alone(container->pieces, container.get())};
  co_await process_->tend_owners(owners);
  co_return places;
}

Async<std::string> Engine::lend(WantedMount mount, const StartContainer& request, ContainerPtr container,
                                Strings& made) {
  const PolicyPtr policy = parts_.cache.loaded().policy;
  const auto judged = judge_mount(*policy, parts_.cache.record().temp, mount, request.mounts);
  if (const auto* refusal = std::get_if<Refusal>(&judged)) {
    parts_.notifier.tell_both(report_refusal(parts_.cache.session(), *policy, *refusal));
    throw Error("refused to " + refusal->action, kExitNotConfined, EACCES);
  }
  const auto& wish = std::get<LoanWish>(judged);
  for (std::string path : wish.directories) {
    while (!exists(parent_of(path))) path = parent_of(path);
    made.push_back(path);
  }
  const Loan loan = co_await borrow_for_container(wish);
  if (wish.use == LoanWish::Use::Writing) explain(explain_loan(parts_.guard.guards(), loan));
  container->status.mounts.push_back({escape_controls(loan.path), inert(mount.target), mode_of(loan)});
  for (const Piece& piece : loan.pieces) {
    container->pieces.push_back(piece);
    if (std::none_of(lent_.begin(), lent_.end(), [&](const Piece& each) { return each.id == piece.id; }))
      lent_.push_back(piece);
  }
  co_return container->places.emplace_back(process_->ask(AttachLoan{}));
}

void Engine::created(const ContainerCreated& request, const ContainerPtr& container) {
  if (!container || !request.process) fail("the runtime's request is out of order");
  container->watch.emplace(parts_.io, request.process->get(), [this, ended = container.get()] {
    ended->over = true;
    ended->watch.reset();
    in_background(parts_.io, settle_for(shared_from_this()));
  });
  container->id = request.id;
  container->process = request.process;
  parts_.egress.publish_ports();
}

Async<> Engine::enter(std::string id) {
  const auto found = std::find_if(containers_.begin(), containers_.end(), [&](auto& each) { return each->id == id; });
  refresh();
  if (found == containers_.end() || (*found)->pieces.empty()) co_return;
  const Strings paths = paths_of((*found)->pieces);
  co_await parts_.checkpointer.before(nullptr);
  if (!ended_) parts_.checkpointer.note_containers(paths, open_call());
}

void Engine::refresh() {
  const auto has_mounts = [](const ContainerPtr& each) { return !each->status.mounts.empty(); };
  if (std::any_of(containers_.begin(), containers_.end(), has_mounts)) process_->ask(RefreshLoans{});
}

void Engine::tell_of_outdated(Container& container) {
  for (const Piece& piece : container.is_outdated ? std::vector<Piece>{} : container.pieces) {
    const struct stat now = examine(piece.path);
    const Policy& policy = *parts_.cache.loaded().policy;
    if (now.st_mode == 0 || fmt::format("{}:{}", now.st_dev, now.st_ino) == piece.id ||
        Walk::to(policy, piece.path).view() != View::Writable)
      continue;
    container.is_outdated = true;
    return parts_.notifier.tell_model(
        fmt::format("{} has been replaced, and the container {} has the old one until it is restarted",
                    display_path(policy, piece.path), container.status.name));
  }
}

Async<> Engine::settle() { return settle_for(shared_from_this()); }

Async<> Engine::settle_for(std::shared_ptr<Engine> /*self*/) {
  const Turn::Held turn = co_await owners_.take();
  if (ended_) co_return;
  std::vector<WriterPtr> handovers;
  const size_t gone = containers_.remove_if([&](const ContainerPtr& each) {
    if (!each->over && !(each->process && is_readable_within(each->process->get(), {}))) return false;
    each->watch.reset();
    handovers.push_back(parts_.checkpointer.note_handover(paths_of(each->pieces), each->started_by));
    to_give_back_.insert(to_give_back_.end(), each->pieces.begin(), each->pieces.end());
    return true;
  });
  for (const ContainerPtr& container : containers_) tell_of_outdated(*container);
  if (gone == 0) co_return;
  const TendOwners owners{TendOwners::Job::GiveToUser, pieces_left_alone(to_give_back_, nullptr)};
  std::erase_if(to_give_back_, [&](const Piece& piece) {
    return !has_ids_ || std::count(owners.pieces.begin(), owners.pieces.end(), piece.id) > 0;
  });
  co_await process_->tend_owners(owners);
  if (std::all_of(containers_.begin(), containers_.end(), [](auto& each) { return each->pieces.empty(); }))
    parts_.checkpointer.note_no_containers();
}

Strings Engine::pieces_left_alone(const std::vector<Piece>& pieces, const Container* apart_from) const {
  std::set<std::string> ids;
  for (const Piece& piece : has_ids_ ? pieces : std::vector<Piece>{}) {
    const auto has_a_part = [&](const ContainerPtr& each) {
      return each.get() != apart_from && overlaps_any(piece, each->pieces);
    };
    if (std::none_of(containers_.begin(), containers_.end(), has_a_part)) ids.insert(piece.id);
  }
  return {ids.begin(), ids.end()};
}

WriterPtr Engine::open_call() const {
  const auto& calls = parts_.calls.all();
  const auto found =
      std::find_if(calls.rbegin(), calls.rend(), [](auto& each) { return each.second.open && each.second.writer; });
  return found == calls.rend() ? nullptr : found->second.writer;
}

Async<> Engine::wind_down() {
  if (!requests_ || containers_.empty()) co_return;
  process_->ask(EndContainers{});
  for (int waited_ms = 0; waited_ms < 1000 && !containers_.empty(); waited_ms += 10)
    co_await pause_for(std::chrono::milliseconds(10));
}

std::string Engine::end() {
  ended_ = true;
  ending_.reset();
  requests_.reset();
  for (const ContainerPtr& container : std::exchange(containers_, {})) {
    container->watch.reset();
    parts_.checkpointer.note_handover(paths_of(container->pieces), container->started_by);
  }
  parts_.egress.unlink_engine();
  std::string problem = process_->end();
  parts_.checkpointer.note_no_containers();
  return problem;
}

std::vector<ContainerStatus> Engine::containers() const {
  std::vector<ContainerStatus> all;
  for (const ContainerPtr& container : containers_) all.push_back(container->status);
  return all;
}

}  // namespace cordon
