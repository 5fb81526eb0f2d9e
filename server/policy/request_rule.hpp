#pragma once

// Rules for what HTTP requests to a host may be. docs/network.md explains the keys.

#include <string>
#include <vector>

#include "os/text.hpp"
#include "policy/host.hpp"

namespace cordon {

class Section;

/// All that a rule knows of a request.
struct WebRequest {
  std::string method;
  std::string target;  ///< The path and the query, as they were sent.
  std::string content_type = {};
  CORDON_FIELDS(method, target, content_type)
};

/// One kind of request that its hosts may get. It allows no host.
struct RequestRule {
  std::vector<HostPattern> hosts;
  Strings methods, paths, content_types;  ///< An empty list allows any. All but the paths are in lower case.
  bool query = true;

  bool admits(const WebRequest& request) const;
};

std::vector<RequestRule> parse_request_rules(const Section& network);

/// The list `paths` of a rule or a secret.
Strings parse_request_paths(const Section& entry);
/// Servers differ in what they collapse, so the decoded path has to match both before and after it is normalised.
bool is_allowed_path(const Strings& patterns, const std::string& target);

}  // namespace cordon
