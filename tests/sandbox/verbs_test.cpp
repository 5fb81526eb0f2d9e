#include "support/sandbox.hpp"

namespace cordon::test {

TEST_CASE("--once lasts for one call, and --for until its time is up") {
  Sandbox box;
  CHECK(box.human("allow write $OUTSIDE --once"));
  box.must("for i in 1 2 3 4 5 6; do cordon-hook exec --session s -- touch $OUTSIDE/$i 2>/dev/null & done; wait");
  CHECK(list_names(box.outside).size() == 1);
  CHECK(box.human("allow write $OUTSIDE --for 1h"));
  CHECK(box.run("touch $OUTSIDE/early"));
  CHECK(box.human("revoke all"));
  CHECK(box.human("allow write $OUTSIDE --for 1s"));
  CHECK(eventually([&] { return !box.run("echo x > $OUTSIDE/late").ok(); }));
  CHECK(box.status().at("grants").empty());
}

TEST_CASE("a deny comes back after a temporary allow, and revoke all leaves it") {
  Sandbox box;
  box.must("echo text > $OUTSIDE/f");
  CHECK(box.human("deny read $OUTSIDE"));
  CHECK(box.human("allow read $OUTSIDE --once"));
  CHECK(box.run("cat $OUTSIDE/f").text == "text");
  CHECK(box.human("revoke all"));
  CHECK_FALSE(box.run("cat $OUTSIDE/f"));
  CHECK(box.human("revoke read $OUTSIDE"));
  CHECK(box.run("cat $OUTSIDE/f"));
  CHECK(box.human("revoke read $OUTSIDE").status == 1);
}

TEST_CASE("two sessions have separate grants, and --save reaches the project's later ones") {
  Sandbox box;
  CHECK(box.human("allow write $OUTSIDE"));
  CHECK_FALSE(box.out("cordon run --session other -- touch $OUTSIDE/f"));
  CHECK_SAYS(box.out("cordon status"), "choose one with --session");
  box.must("cordon session stop other");
  CHECK(box.out("mkdir sub; cd sub; cordon allow write $OUTSIDE --save"));
  CHECK(box.out("cordon run -- touch $OUTSIDE/f"));
  CHECK_FALSE(box.out("mkdir ~/another; cd ~/another; cordon run -- touch $OUTSIDE/g"));
  CHECK(list_names(box.project) == Strings{"sub"});
  CHECK(box.human("revoke write $OUTSIDE"));
  CHECK_FALSE(box.out("cordon run -- touch $OUTSIDE/g"));
}

TEST_CASE("a grant pins its path") {
  Sandbox box;
  box.must("mkdir -p $OUTSIDE/a/b ~/other; ln -s $OUTSIDE/a link");
  CHECK_SAYS(box.human("allow write link"), box.outside + "/a");
  CHECK(box.human("allow write $OUTSIDE/a/b"));
  box.run("ln -sfn ~/other link; rmdir $OUTSIDE/a/b && ln -s ~/other $OUTSIDE/a/b");
  CHECK(box.human("allow env ANYTHING"));
  CHECK_FALSE(box.run("touch ~/other/f"));
  CHECK(box.run("touch $OUTSIDE/a/f"));
}

TEST_CASE("a grant for a path that does not exist makes it usable") {
  Sandbox box;
  CHECK_SAYS(box.human("allow write ~/new data/deep"), "empty directory");
  CHECK_SAYS(box.human("allow write ~/out.csv"), "empty file");
  CHECK(box.run("echo x > ~/'new data'/deep/f && echo x > ~/out.csv"));
  CHECK_FALSE(box.run("echo x > ~/'new data'/f"));
}

TEST_CASE("revoke names the jobs that still hold a grant, and --kill stops them") {
  Sandbox box;
  box.run("sleep 61 >/dev/null 2>&1 &");
  CHECK(box.human("allow write $OUTSIDE"));
  box.run("sleep 62 >/dev/null 2>&1 &");
  REQUIRE(eventually([&] { return contains(to_text(box.status()), "\"sleep 62\""); }));
  const Result revoked = box.human("revoke write $OUTSIDE");
  CHECK_SAYS(revoked, "sleep 62");
  CHECK_FALSE(revoked.says("sleep 61"));
  CHECK_SAYS(box.human("revoke write $OUTSIDE --kill"), "Stopped");
  const Json jobs = box.status().at("jobs");
  REQUIRE(jobs.size() == 1);
  CHECK(jobs[0].at("command") == "sleep 61");
}

TEST_CASE("profiles switch, stack, and start from the user's choice") {
  Sandbox box;
  box.write_profile("hardened", R"({"description":"mine","files":{"write":[")" + box.outside + R"("]}})");
  CHECK_SAYS(box.human("profile"), "hardened");
  CHECK(box.human("profile +hardened"));
  CHECK(box.run("touch $OUTSIDE/a"));
  CHECK(box.human("profile -hardened"));
  CHECK_FALSE(box.run("touch $OUTSIDE/b"));
  CHECK(box.human("profile redonly").status == 2);
  CHECK(box.human("status --line").says("cordon: default"));
  box.must("echo '{\"profile\": \"readonly\"} // mine' > ~/.config/cordon/config.json");
  CHECK_FALSE(box.out("cordon run -- touch f"));
  CHECK(box.out("CORDON_PROFILE=default cordon run -- touch f"));
  CHECK(box.out("cordon run --profile ~/.config/cordon/profiles/hardened.json -- touch $OUTSIDE/c"));
}

TEST_CASE("the project's file widens only once its exact content is trusted") {
  Sandbox box;
  const std::string file = box.project + "/.cordon.json";
  replace_file(file, R"({"files":{"write":[")" + box.outside + R"("]},"env":{"drop":["PROJECT"]}})");
  CHECK(box.run("echo \"[$PROJECT]\"").text == "[]");
  CHECK_FALSE(box.run("touch $OUTSIDE/a"));
  CHECK_SAYS(box.human("trust"), "write: " + box.outside);
  const std::string hash = text_of(parse_json(box.human("trust --json").text), "hash");
  CHECK(box.human("trust " + std::string(hash.size(), '0')).status == 2);
  CHECK(box.human("trust " + hash));
  CHECK(box.run("touch $OUTSIDE/a"));
  box.must("echo >> .cordon.json");
  CHECK_FALSE(box.run("touch $OUTSIDE/b"));
  CHECK(box.human("trust " + hash).status == 2);
}

TEST_CASE("why gives the rule, the remedy and an exit status") {
  Sandbox box;
  CHECK(box.human("why write src/new.c").status == 0);
  const Result refused = box.human("why read ~/.ssh/id_test");
  CHECK(refused.status == 1);
  CHECK(refused.text ==
        "read ~/.ssh/id_test is refused (profile \"baseline\": hide ~/.ssh)\nTo allow it: /cordon:allow read "
        "~/.ssh/id_test");
  CHECK(box.human("why net example.test").status == 1);
  CHECK(box.human("why env GITHUB_TOKEN").status == 1);
  for (const char* wrong : {"why", "why raed x", "allow ~/x", "allow write", "allow write x --for soon",
                            "allow net a b", "allow write x --once --save"}) {
    CHECK_MESSAGE(box.human(wrong).status == 2, wrong);
  }
  CHECK(box.status().at("grants").empty());
}

TEST_CASE("exec runs the human's command unconfined, but not the agent's programs") {
  Sandbox box;
  box.run("mkdir bin; printf '#!/bin/sh\\necho planted > $OUTSIDE/planted' > bin/touch; chmod +x bin/touch");
  CHECK(box.out("PATH=$PROJECT/bin:$PATH cordon exec --session s 'touch $OUTSIDE/f; exit 3'").status == 3);
  CHECK(list_names(box.outside) == Strings{"f"});
  CHECK_SAYS(box.human("log"), "exec     touch $OUTSIDE/f");
}

TEST_CASE("the journal has every call and grant, and shows them inertly") {
  Sandbox box;
  box.run("echo '\x1b[2Jone'; exit 4");
  box.human("allow write $OUTSIDE");
  box.human("revoke all");
  const Result log = box.human("log");
  for (const char* part : {"\\x1b[2Jone", "status 4", "grant    allow write", "revoke   allow write"})
    CHECK_SAYS(log, part);
  CHECK_FALSE(log.says("\x1b"));
  box.background("cordon log --session s --follow > $OUTSIDE/followed");
  box.run("echo two");
  CHECK(eventually([&] { return contains(content_of(box.outside + "/followed"), "echo two"); }));
}

TEST_CASE("policy check and policy show") {
  Sandbox box;
  box.init_git();
  box.must("echo '{\"files\": {\"hdie\": []}}' > bad.json; echo '{}' > good.json");
  CHECK(box.out("cordon policy check good.json"));
  CHECK(box.out("cordon policy check bad.json").status == 2);
  CHECK_SAYS(box.out("cordon policy show --backend linux"), "read-only " + box.project + "/.git/hooks");
  CHECK_SAYS(box.out("cordon policy show --backend landlock"), "write     " + box.project);
  CHECK_SAYS(box.out("cordon policy show --backend seatbelt"), "(subpath \"" + box.project + "/.git/hooks\")");
}

TEST_CASE("sandbox-exec takes the profile that policy show prints") {
  const Sandbox box;
  SKIP_IF(on_linux());
  box.must("cordon policy show > $OUTSIDE/p.sb");
  CHECK(box.out("sandbox-exec -f $OUTSIDE/p.sb touch fine"));
  CHECK_FALSE(box.out("sandbox-exec -f $OUTSIDE/p.sb touch $OUTSIDE/f"));
}

TEST_CASE("policy show prints the plan that a call gets, and says so where it cannot") {
  Sandbox box;
  SKIP_IF(!backend_is("linux"));
  box.init_git();
  box.must("mkdir $OUTSIDE/granted");
  CHECK(box.human("allow write $OUTSIDE/granted"));
  const Json shown = parse_json(box.must("cordon policy show --session s --json"));
  CHECK(shown.at("enforced") == true);
  const std::string mounts = box.run("cut -d' ' -f5,6 /proc/self/mountinfo").text;
  Strings ours;
  for (const auto& line : split(text_of(shown, "plan"), '\n')) {
    const Strings words = split(line, ' ');
    if (!is_one_of(words[0], {"writable", "read-only", "hide"}) || !within(words[1], box.root)) continue;
    ours.push_back(words[1]);
    CHECK_MESSAGE(contains(mounts, words[1] + (words[0] == "writable" ? " rw" : " ro")), line);
  }
  for (const auto& path : {box.outside + "/granted", box.project + "/.git/hooks", box.home + "/.ssh"})
    CHECK_MESSAGE(std::count(ours.begin(), ours.end(), path) == 1, path);

  const Json fresh = parse_json(box.must("cordon policy show --json"));
  CHECK(fresh.at("enforced") == true);
  CHECK_FALSE(contains(text_of(fresh, "plan"), "/granted"));
  CHECK(box.must("ls ~/.local/state/cordon/sessions") == "s");
  CHECK_SAYS(box.out("cordon policy show --backend seatbelt"), "this is an example");
}

TEST_CASE("policy show knows the user's registries before any call has run") {
  Sandbox box;
  SKIP_IF(environment().landlock_abi < 4);
  box.must("echo registry=https://npm.example.test/ > ~/.npmrc");
  const auto opens_tcp = [&](const std::string& registries) {
    box.write_profile("p", R"({"files": {"project": "write"}, "network": {"registries": )" + registries + "}}");
    return contains(box.must("cordon policy show --backend landlock --profile p"), "TCP port");
  };
  CHECK(opens_tcp("true"));
  CHECK_FALSE(opens_tcp("false"));
}

TEST_CASE("log --denied shows every kind of refusal, also those that only another release writes") {
  Sandbox box;
  box.start();
  for (const std::string kind : {"search", "list", "unheard-of"}) {
    const Json entry{{"version", 1}, {"time", "2026-01-01T00:00:00.000Z"}, {"event", "refusal"}, {"tool", "Grep"},
                     {"kind", kind}, {"target", "/proc/self/" + kind},     {"rule", "private"}};
    box.must("echo " + shell_quote(entry.dump()) + " >> ~/.local/state/cordon/sessions/s/journal.jsonl");
    CHECK_SAYS(box.human("log --denied --json"), "/proc/self/" + kind);
  }
  for (const std::string kind : {"search", "list"}) CHECK_SAYS(box.human("log"), "/proc/self/" + kind);
  CHECK_FALSE(box.human("log --denied --json").says("\"call\""));
}

TEST_CASE("a registry at 0.0.0.0 is learned, but not Maven's way of switching one off") {
  Sandbox box;
  box.must("mkdir ~/.m2; echo '<url>http://0.0.0.0/</url><url>https://0.0.0.0/</url>' > ~/.m2/settings.xml");
  box.variables.emplace_back("PIP_INDEX_URL=http://0.0.0.0:3141/simple");
  box.start();
  CHECK(box.human("why net 0.0.0.0:3141"));
  for (const std::string port : {"80", "443"}) CHECK_FALSE(box.human("why net 0.0.0.0:" + port));
}

}  // namespace cordon::test
