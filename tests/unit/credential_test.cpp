#include "policy/credential.hpp"

#include "formats/redact.hpp"
#include "unit/example.hpp"

namespace cordon::test {
namespace {

Redacted redacted(const std::string& name, const std::string& text) {
  return without_credentials(format_of_settings("/h/" + name), text);
}

struct SettingsCase {
  std::string name;
  std::string text;  ///< Each credential in it has HUSH in it.
  Strings kept;
};

}  // namespace

TEST_CASE("a variable is judged by the words in its name") {
  const Policy policy = Example().policy();
  for (const char* name :
       {"OPENAI_API_KEY_2", "STRIPE_KEY_LIVE", "AUTH_HEADER", "dbPassword", "GH_PAT2", "MY_JWT", "NPMTOKEN"})
    CHECK_MESSAGE(!judge_variable(policy, name).allowed(), name);
  for (const char* name :
       {"PWD", "OLDPWD", "PATH", "KEYTIMEOUT", "COMPASS_ENV", "SSH_ASKPASS", "GIT_AUTHOR_NAME", "GIT_CONFIG_KEY_0",
        "TOKENIZERS_PARALLELISM", "MAX_THINKING_TOKENS", "SSL_KEY_FILE", "npm_config_auth_type"})
    CHECK_MESSAGE(judge_variable(policy, name).allowed(), name);
  CHECK(judge_variable(Example().allow(PassVariable{"STRIPE_KEY_LIVE"}).policy(), "STRIPE_KEY_LIVE").allowed());
}

TEST_CASE("a value is judged by its shape") {
  const std::string body = "0123456789abcdefghijABCD";
  for (const std::string& value :
       Strings{"ghp_" + body, "x sk-" + body, "AKIA0123456789ABCDEF", "https://T@a.test/r", "redis://:p@a.test",
               "Authorization: Basic dTpw", "-----BEGIN EC PRIVATE KEY-----\nAAAA\n-----END EC PRIVATE KEY-----"})
    CHECK_MESSAGE(without_tokens(value) != value, value);
  for (const std::string& value :
       Strings{"ssh://git@a.test/r", "postgres://me@localhost/db", "http://pypi-proxy.internal.example.test:3141",
               "/opt/sk-" + body, "npm_config_globalignorefile", "https://a.test/@scope/p", "*.key=01;35"})
    CHECK_MESSAGE(without_tokens(value) == value, value);
}

TEST_CASE("redacting drops credentials in every format, and keeps the rest") {
  const std::string long_token(3000, 'x');
  for (const auto& each : std::vector<SettingsCase>{
           {".npmrc",
            "\xef\xbb\xbfregistry=https://a.test/\r\n//a.test/:_authToken=HUSH\r\n_auth = "
            "HUSH\r\n;_password=HUSH\r\nalways-auth=true",
            {"registry=https://a.test/\r\nalways-auth=true"}},
           {".npmrc",
            "@compass:registry=https://c.test/\n@secret:registry=https://s.test/\nhttps-proxy=http://HUSH.test\n",
            {"@compass:registry=https://c.test/\n@secret:registry=https://s.test/\n"}},
           {".yarnrc",
            "\"//a.test/:_authToken\" \"HUSH\"\nregistry \"https://a.test\"\n",
            {"registry \"https://a.test\"\n"}},
           {".config/go/env", "GOPROXY=https://u:HUSH@a.test\n", {"GOPROXY=https://a.test\n"}},
           {"pip.conf",
            "[global]\n  index-url = http://pypi-proxy:3141\n  password: " + long_token +
                "HUSH\n    HUSH\n  extra-index-url =\n    https://u:" + long_token + "HUSH@b.test/s\n",
            {"index-url = http://pypi-proxy:3141\n", "    https://b.test/s\n"}},
           {".yarnrc.yml",
            "npmScopes:\n  token:\n    npmAuthToken: |\n      HUSH\n    npmRegistryServer: https://a.test\nv: \"1\"\n",
            {"npmRegistryServer: https://a.test", "v: \"1\""}},
           {".cargo/config.toml",
            "[registries.a]\nindex = \"ssh://git@a.test/i\"\ntoken = \"\"\"\nHUSH\n\"\"\"\n[tokens]\nb = 'HUSH'\n",
            {"ssh://git@a.test/i"}},
           {".bunfig.toml",
            "[install]\nregistry = { url = \"https://a.test\", password = \"HUSH\" }\n",
            {"https://a.test"}},
           {"gradle.properties",
            "signing.key=HUSH\\\nHUSH\nstorePass:HUSH\norg.gradle.jvmargs=-Xmx2g -Dhttp.proxyPassword=HUSH\n",
            {"org.gradle.jvmargs=-Xmx2g"}},
           {"settings.xml",
            "<s><!-- HUSH --><servers "
            "><server><id>HUSH</id></server></servers><mirror><url>https://a.test</url></mirror></s>",
            {"<url>https://a.test</url>"}},
           {"NuGet.Config",
            R"(<c><add key="feed" value="https://a.test"/><add key="ClearTextPassword" value="HUSH"/></c>)",
            {"https://a.test"}},
           {".bundle/config", "---\nBUNDLE_A__TEST: \"me:HUSH\"\nBUNDLE_PATH: v\n", {"BUNDLE_PATH: v"}},
           {".gemrc", ":sources:\n- https://u:HUSH@a.test/\n", {":sources:", "https://a.test/"}},
           {".condarc",
            "channels:\n- https://a.test/t/HUSH/main\nproxy_servers: {https: \"http://HUSH.test\"}\n",
            {"https://a.test/main"}},
           {".gitconfig",
            "[url \"https://HUSH@a.test/\"]\ninsteadOf = a:\n[http]\nextraHeader = X: HUSH\n[github]\ntoken = "
            "HUSH\n[user]\nsigningKey = ABC\n"
            "[credential]\nhelper = \"!f() { echo password=HUSH; }; f\"\n",
            {"https://a.test/", "signingkey = \"ABC\"", "helper"}},
           {".bashrc",
            "if true; then\n  export A_TOKEN=HUSH B=1\nfi\nMY_SECRET='HUSH\nHUSH'\n# export OLD_KEY=\"HUSH\"\nexport "
            "C_TOKEN=$(gh auth token)\n",
            {"if true; then\n  export A_TOKEN= B=1\nfi\nMY_SECRET=''\n", "$(gh auth token)"}},
           {"config.fish", "set -gx A_TOKEN HUSH\nset -x EDITOR vi\n", {"set -x EDITOR vi"}},
           {".toolrc", "a:\n  token: >\n    HUSH\n  b: 1\n", {"b: 1"}},
           {".toolrc", "name=x y\npassword=HUSH\n", {"name=x y"}},
           {".toolrc", R"({"a": 1, "apiKey": "HUSH"})", {"\"a\": 1"}}}) {
    const Redacted result = redacted(each.name, each.text);
    INFO(each.name, ": ", result.text);
    CHECK(result.differs);
    CHECK_FALSE(contains(result.text, "HUSH"));
    for (const auto& part : each.kept) CHECK(contains(result.text, part));
    CHECK_FALSE(redacted(each.name, result.text).differs);
  }
}

TEST_CASE("a file without credentials needs no copy, and one with a token in a comment does") {
  CHECK_FALSE(redacted(".gitconfig", "# mine\n[credential]\nhelper = store\n[user]\nname = A\n").differs);
  CHECK_FALSE(
      redacted(".bashrc", "export PATH=~/bin:$PATH\nbindkey -e\nlocal key=a\nexport SSH_AUTH_SOCK=/s\n").differs);
  CHECK_FALSE(redacted("pip.conf", "[global]\n# the mirror\nindex-url = http://pypi-proxy:3141\n").differs);
  CHECK(redacted("uv.toml", "# token = \"old\"\n").differs);
}

TEST_CASE("a file that does not parse is an error that does not quote it") {
  for (const auto& each : Variables{{"a.toml", "token = \"HUSH"},
                                    {"a.yml", "a: [HUSH"},
                                    {"a.xml", "<a>HUSH</b>"},
                                    {"pip.conf", "[a]\nHUSH\n"},
                                    {".gitconfig", "[a\nHUSH"},
                                    {"a.json", "{HUSH"},
                                    {".npmrc", std::string("H\0U\0", 4)},
                                    {"b.yml", "a: &x [*x]"}}) {
    const std::string said = complaint([&] { redacted(each.first, each.second); });
    CHECK_MESSAGE(said != "(accepted)", each.first);
    CHECK_FALSE(contains(said, "HUSH"));
  }
}

}  // namespace cordon::test
