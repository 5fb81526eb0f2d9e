#include "os/path.hpp"
#include "verbs/verbs.hpp"

namespace cordon {
namespace {

/// Puts each kind of event into words. One that is missing here does not compile.
class EventText {
 public:
  EventText(const std::string& home, size_t longest) : home_(home), longest_(longest) {}

  std::string operator()(const StartEvent& e) const { return words(e.host, e.profile) + addons(e.addons); }
  std::string operator()(const ProfileEvent& e) const { return words(e.profile) + addons(e.addons); }
  std::string operator()(const CallEvent& e) const { return "#" + words(e.call, e.command); }
  std::string operator()(const ExitEvent& e) const {
    return e.status == 0 ? "" : "#" + words(e.call, "status", e.status);
  }
  std::string operator()(const ToolEvent& e) const { return words(e.tool, e.target.value_or("")); }
  std::string operator()(const RefusalEvent& e) const {
    return words(e.tool) + ": " + words(e.kind, e.target) + aside(e.rule);
  }
  std::string operator()(const RequestEvent& e) const {
    return words(e.kind, e.target) + " (the agent says: " + words(e.reason) + ")";
  }
  std::string operator()(const DeclineEvent& e) const { return words(e.kind, e.target); }
  std::string operator()(const SpentEvent& e) const { return words(e.kind, e.target); }
  std::string operator()(const GrantEvent& e) const { return words(e.allow ? "allow" : "deny", e.kind, e.target); }
  std::string operator()(const RevokeEvent& e) const { return list(e.grants); }
  std::string operator()(const TaintEvent& e) const { return words(e.reason); }
  std::string operator()(const UntaintEvent& /*e*/) const { return "restored what was suspended"; }
  std::string operator()(const SecretEvent& e) const { return words(e.name, "in", e.request, "to", e.host); }
  std::string operator()(const SignatureEvent& e) const { return words(e.purpose, "with the key", e.key); }
  std::string operator()(const ConnectEvent& e) const { return place(e.host, e.port); }
  std::string operator()(const CloseEvent& e) const {
    return place(e.host, e.port) + ", " + words(e.sent, "bytes out and", e.received, "in");
  }
  std::string operator()(const FailureEvent& e) const { return place(e.host, e.port) + aside(e.reason); }
  std::string operator()(const PublishEvent& e) const {
    return words("port", e.port, "as", place("localhost", e.host_port));
  }
  std::string operator()(const ContainerEvent& e) const {
    return words(e.name, "from", e.image) + (e.mounts.empty() ? "" : " with " + list(e.mounts));
  }
  std::string operator()(const ContainerMount& e) const {
    return word(e.source) + ":" + word(e.target) + aside(word(e.mode));
  }
  std::string operator()(const AuditEvent& e) const {
    return words(e.used ? "would have refused:" : "would take away:", e.action) + aside(e.rule);
  }
  std::string operator()(const TrustEvent& e) const { return words(e.hash); }
  std::string operator()(const ExecEvent& e) const { return words(e.command); }
  std::string operator()(const UnconfinedEvent& e) const { return words(e.command); }
  std::string operator()(const HeldEvent& e) const { return words(e.path) + aside(e.rule); }
  std::string operator()(const LayeredEvent& e) const { return list(e.paths); }
  std::string operator()(const DriftEvent& e) const { return list(e.paths); }
  std::string operator()(const MovedRefEvent& e) const {
    return (e.refs.empty() ? "" : list(e.refs) + " ") + list(e.paths);
  }
  std::string operator()(const ChangedEvent& e) const { return words(e.path); }
  std::string operator()(const SwapEvent& e) const { return words(e.path); }
  std::string operator()(const CheckpointEvent& e) const { return words(e.reason); }
  std::string operator()(const StoppedEvent& e) const { return words(e.reason); }
  std::string operator()(const ApplyEvent& e) const { return words(e.files, "file(s)"); }
  std::string operator()(const RestoreEvent& e) const { return words(e.files, "file(s) of discard", e.discard); }
  std::string operator()(const DiscardEvent& e) const { return words(e.files, "file(s)"); }
  std::string operator()(const UndoEvent& e) const {
    return words("to checkpoint", e.checkpoint) + ", " + words(e.files, "file(s)");
  }

 private:
  template <typename T>
  std::string word(const T& value) const {
    if constexpr (std::is_enum_v<T>) {
      return word_for(value);
    } else if constexpr (std::is_integral_v<T>) {
      return std::to_string(value);
    } else if constexpr (std::is_same_v<T, GrantEvent> || std::is_same_v<T, ContainerMount>) {
      return (*this)(value);
    } else {
      return escape_controls(shortened(abbreviate(value, home_), longest_));
    }
  }

  template <typename... Values>
  std::string words(const Values&... values) const {
    Strings parts{word(values)...};
    std::erase(parts, "");
    return join(parts, " ");
  }

  template <typename T>
  std::string list(const std::vector<T>& values) const {
    Strings parts;
    for (const T& value : values) parts.push_back(word(value));
    return join(parts, " ");
  }

  std::string aside(const std::string& text) const { return " (" + word(text) + ")"; }
  std::string place(const std::string& host, uint16_t port) const { return word(host) + ":" + word(port); }
  static std::string addons(const Strings& names) {
    return names.empty() ? "" : escape_controls(" +" + join(names, " +"));
  }

  const std::string& home_;
  size_t longest_;
};

}  // namespace

std::string describe_event(const Event& event, const std::string& home, size_t longest) {
  return std::visit(EventText(home, longest), event);
}

/// It goes by the name, so that it also holds for an entry whose details only a later release understands.
bool is_denial(std::string_view event) {
  return is_one_of(event, {RefusalEvent::kName, HeldEvent::kName, ChangedEvent::kName, SwapEvent::kName,
                           DriftEvent::kName, MovedRefEvent::kName, AuditEvent::kName});
}

std::optional<uint64_t> number_to_allow(const Event& event) {
  if (const auto* request = std::get_if<RequestEvent>(&event)) return request->number;
  const auto* refusal = std::get_if<RefusalEvent>(&event);
  return refusal == nullptr ? std::nullopt : refusal->number;
}

}  // namespace cordon
