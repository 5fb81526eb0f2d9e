#include "verbs/export.hpp"

#include <sys/utsname.h>

#include <ctime>

#include "os/error.hpp"
#include "os/hostile.hpp"
#include "os/process.hpp"
#include "os/time_text.hpp"
#include "policy/credential.hpp"
#include "sandbox/backend_kind.hpp"
#include "session/journal.hpp"
#include "verbs/verbs.hpp"

namespace cordon {
namespace {

// OpenTelemetry's numbers for two severities.
constexpr int kInfo = 9;
constexpr int kWarn = 13;

Json otlp_attributes(const Json& object, const std::string& prefix = "");

/// OTLP/JSON has a number of 64 bits as a string.
Json otlp_value(const Json& value) {
  if (value.is_string()) return {{"stringValue", value}};
  if (value.is_boolean()) return {{"boolValue", value}};
  if (value.is_number_integer()) return {{"intValue", std::to_string(value.get<int64_t>())}};
  if (value.is_number()) return {{"doubleValue", value}};
  if (value.is_object()) return {{"kvlistValue", {{"values", otlp_attributes(value)}}}};
  if (!value.is_array()) return Json::object();
  Json values = Json::array();
  for (const Json& each : value) values.push_back(otlp_value(each));
  return {{"arrayValue", {{"values", std::move(values)}}}};
}

Json otlp_attributes(const Json& object, const std::string& prefix) {
  Json list = Json::array();
  for (const auto& item : object.items()) {
    if (!item.value().is_null()) list.push_back({{"key", prefix + item.key()}, {"value", otlp_value(item.value())}});
  }
  return list;
}

/// Commands never see these, but the human may type one, and the model may repeat one that was passed to it.
Strings known_values(const SessionDir& session, const SessionState& record) {
  Strings values;
  for (const auto& entry : current_environment()) {
    const size_t sign = entry.find('=');
    if (names_a_credential(entry.substr(0, sign))) values.push_back(entry.substr(sign + 1));
  }
  try {
    const PolicyPtr policy = load_policy(session.state(), record).policy;
    for (const Login& login : policy->logins) values.push_back(login.value);
    for (const auto& [name, secret] : policy->secrets) {
      values.push_back(environment_value(secret.from_env.c_str()));
      if (!secret.from_file.empty())
        values.emplace_back(trim(read_untrusted(resolve(secret.from_file).path, kMaxDocument).value_or("")));
    }
  } catch (const Error& error) {
    complain(fmt::format("the profile's secrets are unknown, so only tokens of known shapes are taken out: {}",
                         error.what()));
  }
  // A short one, such as "true", would be found in innocent text.
  std::erase_if(values, [](const std::string& value) { return value.size() < 8; });
  std::sort(values.begin(), values.end(), [](const auto& a, const auto& b) { return a.size() > b.size(); });
  return values;
}

}  // namespace

JournalExport::JournalExport() {
  utsname system{};
  uname(&system);
  resource_ = {{"service.name", "cordon"},
               {"service.version", CORDON_VERSION},
               {"host.name", std::string(system.nodename)},
               {"user.id", std::to_string(geteuid())}};
}

JournalExport::JournalExport(const SessionDir& session) : JournalExport() {
  const SessionState record = session.load();
  session_ = session.id();
  home_ = record.home;
  values_ = known_values(session, record);
  resource_["cordon.project"] = record.project;
}

Json JournalExport::without_secrets(Json value) const {
  if (value.is_structured()) {
    for (Json& each : value) each = without_secrets(std::move(each));
  }
  if (!value.is_string()) return value;
  std::string text = value.get<std::string>();
  for (const auto& secret : values_) replace_all(text, secret, "[secret]");
  return without_tokens(std::move(text));
}

std::string JournalExport::as_otlp(const Json& entry) const {
  Json fields = without_secrets(entry);
  const std::string name = text_of(fields, "event");
  const auto parsed = parse_journal_line(to_text(fields));
  const std::string text = parsed && parsed->event ? describe_event(*parsed->event, home_) : "";
  const int64_t time = parse_iso_time(text_of(fields, "time")).value_or(0);
  for (const char* key : {"time", "event"}) fields.erase(key);
  Json attributes = otlp_attributes(fields, "cordon.");
  if (!session_.empty()) attributes.push_back(otlp_attributes({{"session.id", session_}}).at(0));
  const Json record{{"timeUnixNano", std::to_string(time * 1'000'000)},
                    {"observedTimeUnixNano", std::to_string(now_ns())},
                    {"severityNumber", is_denial(name) ? kWarn : kInfo},
                    {"severityText", is_denial(name) ? "WARN" : "INFO"},
                    {"eventName", "cordon." + name},
                    {"body", otlp_value(std::string(trim(name + " " + text)))},
                    {"attributes", std::move(attributes)}};
  const Json scope{{"scope", {{"name", "cordon"}, {"version", CORDON_VERSION}}}, {"logRecords", Json::array({record})}};
  const Json logs{{"resource", {{"attributes", otlp_attributes(resource_)}}}, {"scopeLogs", Json::array({scope})}};
  return to_text({{"resourceLogs", Json::array({logs})}}) + "\n";
}

}  // namespace cordon
