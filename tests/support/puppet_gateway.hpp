#pragma once

// It stands in for a gateway that a command has taken over: it says what the test dictates, and obeys nothing else.

#include "protocol/channel.hpp"
#include "protocol/gateway.hpp"

namespace cordon::test {

inline ToGateway dictation(const std::string& bytes) { return SetCertificates{bytes, ""}; }

inline int run_puppet_gateway() {
  Channel channel(Fd(3));
  while (const auto message = channel.receive()) {
    const auto order = decode<ToGateway>(*message);
    if (const auto* dictated = std::get_if<SetCertificates>(&order)) channel.send({dictated->session_ca, {}});
  }
  return 0;
}

}  // namespace cordon::test
