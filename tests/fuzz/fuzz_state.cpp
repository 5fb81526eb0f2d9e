// libFuzzer's entry for Cordon's own messages, which a confined process can send too, and its stored files.

#include "fuzz/entry.hpp"
#include "os/socket.hpp"
#include "os/time_text.hpp"
#include "protocol/broker.hpp"
#include "protocol/channel.hpp"
#include "protocol/control.hpp"
#include "protocol/engine.hpp"
#include "protocol/gateway.hpp"
#include "session/journal.hpp"
#include "session/journal_chain.cpp"
#include "verbs/undo.cpp"
#include "workspace/review/clone_manifest.hpp"
#include "workspace/review/layer.hpp"
#include "workspace/review/own_writes.hpp"
#include "workspace/review/shown.hpp"
#include "workspace/store/first_format.cpp"
#include "workspace/store/objects.cpp"
#include "workspace/undo/marks.hpp"

namespace cordon {
namespace {

template <typename... Types>
void try_decoding(const std::string& data) {
  (may_refuse([&] { encode(decode<Types>({data, {}})); }), ...);
}

void try_messages(const std::string& data) {
  may_refuse([&] { expect(encode(decode<FromGateway>({data, {}})).bytes == data); });
  try_decoding<ToGateway, BrokerRequest, ControlRequest, RuntimeRequest, KeeperRequest>(data);
  auto [ours, theirs] = make_socket_pair();
  write_all(theirs.get(), data);
  theirs.reset();
  Channel channel(std::move(ours));
  may_refuse([&] {
    while (const auto message = channel.receive()) expect(message->bytes.size() < data.size());
  });
}

void try_session(const std::string& data) {
  const SessionDir session(current_directory(), "s");
  for (const char* name : {"session.json", "own-writes", "shown"}) file_with(std::string("sessions/s/") + name, data);
  may_refuse([&] { session.load(); });
  may_refuse([&] { static_cast<void>(OwnWrites(session)); });
  may_refuse([&] { static_cast<void>(ShownChanges(session)); });
  const Layer layer = Layer::without_overlay(session, "/h");
  file_with(layer.place().directory.substr(current_directory().size() + 1) + "/bases", data);
  layer.load_bases();
  may_refuse([&] { static_cast<void>(CloneManifest(file_with("manifest", data))); });
  parse_journal_line(data);
  seal_of(data);
  parse_iso_time(data);
}

void try_checkpoints(const std::string& data) {
  const std::string file = file_with("list", data);
  may_refuse([&] { parse_tree(data); });
  may_refuse([&] { parse_first_format(file, "s"); });
  MarkLog(file).read();
  UndoRequest::from_stored(data);
}

}  // namespace

void try_parsers(const std::string& data) {
  try_messages(data);
  try_session(data);
  try_checkpoints(data);
}

}  // namespace cordon
