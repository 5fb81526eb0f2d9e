#include <doctest/doctest.h>

#include "egress/allowance.hpp"
#include "egress/router.hpp"
#include "example.hpp"

namespace cordon::test {

TEST_CASE("a --once grant opens its host only for the call that spent it, and until a later deny") {
  Example example;
  example.grants.push_back({.id = "g", .decision = Decision::Allow, .access = Connect{"a.test"}, .once = true});
  const auto granted = std::make_shared<Policy>(example.policy());
  const Policy spent = Example().policy();
  const auto reaches = [](const Allowance& allowance) {
    return judge_host(allowance.network, {"a.test", 443}).allowed();
  };
  CHECK_FALSE(reaches(allowance_of(*granted, example.grants, {})));
  CHECK(reaches(allowance_of(spent, {}, {{granted, 10}})));
  CHECK(reaches(allowance_of(spent, {{.access = Connect{"b.test"}, .given = 9}}, {{granted, 10}})));
  CHECK_FALSE(reaches(allowance_of(spent, {{.access = Connect{"b.test"}, .given = 11}}, {{granted, 10}})));
}

TEST_CASE("the supervisor takes a host from the gateway only in its one spelling") {
  for (const char* host : {"a.test", "xn--bcher-kva.test", "203.0.113.7", "2001:db8::1"})
    CHECK_MESSAGE(is_normal_host(host), host);
  for (const char* host : {"", "A.test", "a.test.", "bücher.test", "a.test\r\nX: y", "0x7f.1", "*", "a.test:80"})
    CHECK_MESSAGE(!is_normal_host(host), host);
}

}  // namespace cordon::test
