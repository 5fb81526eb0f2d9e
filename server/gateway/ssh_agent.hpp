#pragma once

#include <functional>
#include <memory>
#include <string>

namespace boost::asio {
class io_context;
}

namespace cordon {

struct Signature {
  std::string key;      ///< its fingerprint, as ssh-add prints it
  std::string purpose;  ///< in words; the agent chose part of them
};

/// A socket that passes two requests on to the user's ssh agent: to list the keys, and to sign.
class SshAgent {
 public:
  struct Setup {
    std::string path;
    std::string real_agent;
    std::function<bool()> may_list;
    std::function<bool(const Signature&)> may_sign;
  };

  SshAgent(boost::asio::io_context& io, Setup setup);
  ~SshAgent();
  SshAgent(const SshAgent&) = delete;
  SshAgent& operator=(const SshAgent&) = delete;

 private:
  struct Parts;
  std::shared_ptr<Parts> parts_;
};

}  // namespace cordon
