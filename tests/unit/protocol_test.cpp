#include <doctest/doctest.h>

#include "example.hpp"
#include "os/json_fields.hpp"
#include "protocol/codec.hpp"
#include "protocol/events.hpp"
#include "protocol/gateway.hpp"

namespace cordon::test {
namespace {

bool is_malformed(const Message& message) {
  return complaint([&] { decode<FromGateway>(message); }) == "a message is malformed";
}

}  // namespace

TEST_CASE("a message comes back as it was sent, and no part or extension of one is taken for a whole") {
  const Message whole =
      encode(FromGateway(GatewayQuestion{7, SpendSecrets{3, {"A", "B"}, std::string("GET \0\xff", 6)}}));
  const auto question = std::get<GatewayQuestion>(decode<FromGateway>(whole));
  CHECK(question.ticket == 7);
  CHECK(std::get<SpendSecrets>(question.about).names == Strings{"A", "B"});
  CHECK(std::get<SpendSecrets>(question.about).request.size() == 6);
  for (size_t size = 0; size < whole.bytes.size(); ++size) CHECK(is_malformed({whole.bytes.substr(0, size), {}}));
  CHECK(is_malformed({whole.bytes + "x", {}}));
  CHECK(is_malformed({whole.bytes, {share(make_pipe().read)}}));
}

TEST_CASE("an unknown kind cannot be expressed, in a message or in a file") {
  CHECK(is_malformed(encode(uint8_t{std::variant_size_v<FromGateway>})));
  CHECK(decode<ToolKind>(encode(ToolKind::Other)) == ToolKind::Other);
  CHECK(complaint([] { decode<ToolKind>(encode(static_cast<uint8_t>(words_for(ToolKind{}).size()))); }) ==
        "a message is malformed");
  CHECK(complaint([] { decode<Strings>(encode(UINT32_MAX)); }) == "a message is malformed");
  SpentEvent event;
  CHECK(contains(complaint([&] {
                   read_json({{"kind", "teleport"}, {"target", "x"}}, event);
                 }),
                 "needs a newer Cordon"));
}

}  // namespace cordon::test
