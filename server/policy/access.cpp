#include "policy/access.hpp"

#include "os/error.hpp"
#include "os/path.hpp"

namespace cordon {

bool is_signature(const Access& access) {
  return is<UseSecret>(access) && is_one_of(target_of(access), {kSshSecret, kGpgSecret});
}

Access make_access(AccessKind kind, std::string target) {
  switch (kind) {
    case AccessKind::Read:
      return ReadFile{std::move(target)};
    case AccessKind::Write:
      return WriteFile{std::move(target)};
    case AccessKind::Net:
      return Connect{std::move(target)};
    case AccessKind::Socket:
      return UseSocket{std::move(target)};
    case AccessKind::Env:
      return PassVariable{std::move(target)};
    case AccessKind::Tool:
      return UseTool{std::move(target)};
    case AccessKind::Secret:
      break;
  }
  return UseSecret{std::move(target)};
}

const std::string& target_of(const Access& access) {
  return std::visit([](const auto& each) -> const std::string& { return std::get<0>(each.fields()); }, access);
}

std::string describe(const Access& access, const std::string& home) {
  const std::string& target = target_of(access);
  return word_for(kind_of(access)) + " " + escape_controls(is_path(access) ? abbreviate(target, home) : target);
}

}  // namespace cordon
