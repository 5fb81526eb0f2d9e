#include "unit/example.hpp"

namespace cordon::test {
namespace {

std::string loading(const std::string& text) {
  return complaint([&] { parse_profile(text, "p", "p.json"); });
}

}  // namespace

TEST_CASE("comments, a byte order mark, CRLF, trailing commas and trailing slashes are fine") {
  const std::string text =
      "\xef\xbb\xbf{ // note, ]\r\n \"files\": { /* , } */ \"write\": [\"/d/\", \"/a,]//b\", // x\r\n ], },\r\n}\r\n";
  CHECK(Example().with(text).access("/d/f") == "rw");
  CHECK(Example().with(text).access("/a,]/b") == "rw");
}

TEST_CASE("a mistake is named with its file and its place") {
  CHECK(loading(R"({"files":{"wirte":[]}})") == R"(p.json: unknown key "files.wirte"; did you mean "files.write"?)");
  CHECK(loading(R"({"files":{"hide":["a",3]}})") == "p.json: files.hide[1]: must be a string in quotes");
  CHECK(contains(loading("{\n\"files\": nope}"), "line 2"));
  CHECK(contains(loading(R"({"files":{"hide":["a"],"hide":[]}})"), "appears twice"));
  CHECK(contains(loading(R"({"files":{"write":["*.c"]}})"), "only protect and hide"));
  CHECK(contains(loading(R"({"files":{"hide":["~bob/x"]}})"), "not expanded"));
  CHECK(contains(loading(R"({"files":{"hide":["*.{pem,key}"]}})"), "one entry for each"));
  CHECK(contains(loading(R"({"network":{"allow":["10.0.0.0/8"]}})"), "is not a host"));
  CHECK(contains(loading(R"({"version":2})"), "newer Cordon"));
  CHECK(contains(loading(std::string("\xff\xfe{\0}\0", 6)), "UTF-16"));
  CHECK(contains(loading(std::string(100'000, '[')), "levels deep"));
  CHECK(contains(loading(" \n"), "the file is empty"));
  CHECK(contains(loading(R"({"limits":{"processes":1.5}})"), "whole number"));
  CHECK(loading(R"({"limits":{"processes":4096.0}})") == "(accepted)");
  CHECK(contains(loading("/* open"), "not valid JSON"));
}

TEST_CASE("extends has limits") {
  Example example;
  example.user_profiles = {{"a", R"({"extends":["b"]})"}, {"b", R"({"extends":["a"]})"}};
  example.names = {"a"};
  CHECK(contains(complaint([&] { example.policy(); }), "circle: a -> b -> a"));
  example.names = {"stirct"};
  CHECK(contains(complaint([&] { example.policy(); }), "did you mean \"strict\""));

  example.user_profiles = {{"p0", "{}"}};
  for (int i = 1; i <= 17; ++i)
    example.user_profiles["p" + std::to_string(i)] = fmt::format(R"({{"extends":["p{}"]}})", i - 1);
  example.names = {"p16"};
  CHECK(example.access("f") == "rw");
  example.names = {"p17"};
  CHECK(contains(complaint([&] { example.policy(); }), "16 levels"));

  const auto with_rules = [](size_t count) {
    return Example().with(to_text({{"tools", {{"deny", Strings(count, "x")}}}}));
  };
  CHECK(with_rules(9'900).access("f") == "rw");
  CHECK(contains(complaint([&] { with_rules(10'001).policy(); }), "10000 rules"));
}

TEST_CASE("a user's profile can build on the shipped one of the same name") {
  Example example;
  example.user_profiles["strict"] = R"({"extends":["strict"],"files":{"write":["/d"]}})";
  example.names = {"strict"};
  CHECK(example.access("/d/f") == "rw");
  CHECK(example.access(".env") == "-");
}

TEST_CASE("a layer that is impossible is reported, and read-only") {
  Example example;
  example.with(R"({"files":{"project":"layer"}})");
  CHECK(example.access("f") == "layer");
  example.inputs.layer_obstacle = [](const std::string&) { return "no overlays"; };
  CHECK(example.access("~/.toolrc") == "r");
  CHECK(example.access("f") == "r");
  CHECK(contains(join(example.policy().notes, "\n"), "read-only"));
}

}  // namespace cordon::test
