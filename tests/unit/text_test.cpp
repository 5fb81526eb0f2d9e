#include <rapidcheck.h>

#include "git/harmless.hpp"
#include "policy/duration.hpp"
#include "unit/example.hpp"
#include "verbs/target.hpp"

namespace cordon::test {
namespace {

bool is_harmless_config(const std::string& text, const std::string& file = "/p/.git/config") {
  const auto settings = parse_git_config(text);
  const Policy policy = Example().allow(WriteFile{"/r/granted"}).policy();
  return settings && std::all_of(settings->begin(), settings->end(),
                                 [&](const auto& each) { return is_harmless(policy, each, file); });
}

}  // namespace

TEST_CASE("quoted words split back into themselves") {
  CHECK(rc::check([](const Strings& words) { RC_ASSERT(shell_split(shell_join(words)).value() == words); }));
  CHECK_FALSE(shell_split("it's"));
}

TEST_CASE("text from the agent cannot steer a terminal") {
  CHECK(escape_controls("é\x1b[2J\n\xc2\x9b\xe2\x80\xae\xff") == R"(é\x1b[2J\n\xc2\x9b\xe2\x80\xae\xff)");
}

TEST_CASE("durations") {
  CHECK(parse_duration("1h30m") == 5'400'000);
  CHECK(parse_duration("90S") == 90'000);
  for (const char* text : {"10", "m", "0s", "-5m", "1.5h", "99999999999999999999d", "400d"}) {
    CHECK_MESSAGE(contains(complaint([&] { parse_duration(text); }), "not a duration"), text);
  }
}

TEST_CASE("git configuration is harmless only if every key is on the list") {
  CHECK(is_harmless_config(
      "[core]\r\n\tbare = false ; note\r\n[remote \"a b\"]\nurl = git@h.test:r.git\n[user] name = \"A \\\"B\\\"\""));
  CHECK(is_harmless_config("[remote \"o\"]\nurl = ssh://[::1]/r"));
  CHECK(is_harmless_config("[core]\nworktree = ../../../lib", "/p/.git/modules/lib/config"));
  for (const char* text : {"[core]\nfsmonitor = x", "[CORE] HooksPath = x", "[alias]\nx = !sh", "[include]\npath = x",
                           "[filter \"f\"]\nclean = x", "[remote \"o\"]\nurl = ext::sh", "[remote.o]\nuploadpack = x",
                           "[core]\nworktree = /home/u", "[user]\nname = a # \\\n[core]\npager = x",
                           "[user]\nname = a\\\\\n[core]\npager = x", "[user]\nname = \"open"}) {
    CHECK_MESSAGE(!is_harmless_config(text), text);
  }
  CHECK_FALSE(is_harmless_config("[core]\nworktree = ../../../.git/hooks", "/p/.git/modules/lib/config"));
  CHECK_FALSE(is_harmless_config("[core]\nworktree = ../../../..", "/p/.git/modules/lib/config"));
}

TEST_CASE("a setting is harmless by its value too") {
  for (const char* text : {"[remote \"o\"]\nmirror = false\nfetch = +refs/heads/*:refs/remotes/o/*\npush = "
                           "HEAD:refs/for/main\nurl = /r/elsewhere",
                           "[extensions]\nrefStorage = reftable\n[push]\ndefault = current"})
    CHECK_MESSAGE(is_harmless_config(text), text);
  for (const char* text :
       {"[remote \"o\"]\nmirror", "[remote \"o\"]\nfetch = +refs/heads/*:refs/heads/*",
        "[remote \"o\"]\nfetch = a:refs/replace/b", "[remote \"o\"]\npush = +HEAD", "[remote \"o\"]\npush = :main",
        "[remote \"o\"]\npushurl = /r/granted/r.git", "[remote \"o\"]\nurl = \r-oProxyCommand=x",
        "[extensions]\nrefStorage = files:///r/x", "[core]\nbare", "[push]\ndefault = matching"})
    CHECK_MESSAGE(!is_harmless_config(text), text);
  CHECK(is_harmless_config("[core]\nbare\n[remote \"o\"]\nmirror\nfetch = +refs/*:refs/*",
                           "/r/home/project/m.git/config"));
}

TEST_CASE("no value can add a key when git configuration is written back") {
  CHECK(rc::check([](std::string value) {
    std::erase(value, '\0');
    const auto settings = parse_git_config(format_git_config({{"user", std::nullopt, "name", value}})).value();
    RC_ASSERT(settings.size() == 1U);
    RC_ASSERT(settings[0].value == value);
  }));
}

}  // namespace cordon::test
