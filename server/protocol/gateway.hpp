#pragma once

// What the supervisor and the gateway say to each other. The gateway holds no policy and can open nothing: it parses
// what commands send, and asks. The supervisor judges, dials, journals, and hands over sockets.

#include <chrono>

#include "policy/request_rule.hpp"
#include "policy/secret.hpp"
#include "protocol/control.hpp"

namespace cordon {

using ConnectionId = uint64_t;

/// How long the supervisor tries to reach a server.
constexpr auto kDialPatience = std::chrono::seconds(30);

/// The ways in which the gateway turns a client away. Each has its HTTP status.
enum class Rebuff { BadRequest, Forbidden, LoginNeeded, Unreachable };
CORDON_WORDS(Rebuff, "400", "403", "407", "502")

/// It is also thrown, inside both processes.
struct TurnedAway {
  Rebuff why = Rebuff::Forbidden;
  std::string text;
  std::string wanted_secret = {};  ///< If set, the human can lift the refusal by allowing this secret.
  CORDON_FIELDS(why, text, wanted_secret)
};

[[noreturn]] inline void turn_away(Rebuff why, std::string text) { throw TurnedAway{why, std::move(text)}; }

/// A connection that the supervisor has judged, dialled and journalled.
struct Route {
  Endpoint target;
  std::string address = {};  ///< The one that was dialled. It is empty if the way leads through the user's proxy.
  /// If set, the server is the user's proxy, which takes plain requests with this Proxy-Authorization.
  std::optional<std::string> proxy_login = {};
  SharedFd server = {};
  bool has_request_rules = false;  ///< Nothing may pass but HTTP requests, each after a JudgeRequest.
  CORDON_FIELDS(target, address, proxy_login, server, has_request_rules)

  Scope scope() const { return address.empty() ? Scope::Public : scope_of(address); }
};

// The gateway's questions. In place of its Reply, each can get a TurnedAway.

struct NameAddress {
  std::optional<uint32_t> address;  ///< With none, the name does not exist.
  CORDON_FIELDS(address)
};

struct LookUpName {
  using Reply = NameAddress;
  std::string name;
  bool wants_ipv4 = false;
  CORDON_FIELDS(name, wants_ipv4)
};

/// A proxy client has said where it wants to go.
struct Dial {
  using Reply = Route;
  ConnectionId connection = 0;
  Endpoint target;
  bool lacks_token = false;  ///< Then the supervisor has to find the client among the session's processes.
  CORDON_FIELDS(connection, target, lacks_token)
};

/// A client has named another host than its route's, or none, in its Host header or TLS greeting.
struct NameServer {
  using Reply = Done;
  ConnectionId connection = 0;
  std::optional<std::string> host;
  CORDON_FIELDS(connection, host)
};

/// The gateway is about to send this to a host that has rules for requests.
struct JudgeRequest {
  using Reply = Done;
  ConnectionId connection = 0;
  std::optional<WebRequest> request;  ///< It is empty if the client does not speak HTTP.
  CORDON_FIELDS(connection, request)
};

/// The gateway is about to send a request with these secrets in it.
struct SpendSecrets {
  using Reply = Done;
  ConnectionId connection = 0;
  Strings names;
  std::string request;
  CORDON_FIELDS(connection, names, request)
};

/// What the user's ssh agent or GnuPG agent has answered.
struct AgentReply {
  std::string message;
  CORDON_FIELDS(message)
};

struct ListSshKeys {
  using Reply = AgentReply;
  Strings bindings = {};  ///< The servers that the client has said it is connected to. See kSshBind.
  CORDON_FIELDS(bindings)
};

struct SignWithSsh {
  using Reply = AgentReply;
  std::string request;  ///< What follows the type of the ssh agent's message.
  std::string key;      ///< Its fingerprint, as ssh-add prints it.
  std::string purpose;  ///< In words, part of which the agent chose.
  Strings bindings = {};
  CORDON_FIELDS(request, key, purpose, bindings)
};

enum class GpgQuestion { AgentVersion, HasKeys, KeyInfo, Sign };
CORDON_WORDS(GpgQuestion, "version", "has keys", "key info", "sign")

struct AskGpgAgent {
  using Reply = AgentReply;
  GpgQuestion what = GpgQuestion::AgentVersion;
  Strings keygrips = {};
  uint16_t algorithm = 0;
  std::string hash = {};  ///< In hexadecimal.
  CORDON_FIELDS(what, keygrips, algorithm, hash)
};
constexpr const char* kGpgForbidden = "ERR 67109115 Forbidden <GPG Agent>\n";

struct GatewayQuestion {
  uint64_t ticket = 0;
  std::variant<LookUpName, Dial, NameServer, JudgeRequest, SpendSecrets, ListSshKeys, SignWithSsh, AskGpgAgent> about;
  CORDON_FIELDS(ticket, about)
};

struct ConnectionClosed {
  ConnectionId connection = 0;
  bool relayed = false;  ///< It got past the checks of its first bytes.
  uint64_t sent = 0;
  uint64_t received = 0;
  CORDON_FIELDS(connection, relayed, sent, received)
};

/// The gateway has not sent a request on, after it had read it.
struct RequestRefused {
  ConnectionId connection = 0;
  std::string request;
  std::string rule;
  std::string wanted_secret = {};
  CORDON_FIELDS(connection, request, rule, wanted_secret)
};

/// The gateway sends it back once it has obeyed all that came before.
struct Sync {
  uint64_t ticket = 0;
  CORDON_FIELDS(ticket)
};

/// The gateway's first message, sent before it reads any.
struct GatewayStarted {
  std::string problem;  ///< Why it could not confine itself. It is empty if it could.
  CORDON_FIELDS(problem)
};

using FromGateway = std::variant<GatewayStarted, GatewayQuestion, ConnectionClosed, RequestRefused, Sync>;

/// The first message.
struct GatewaySetup {
  SharedFd resolver;        ///< The socket at which commands' DNS questions arrive, if they do.
  std::string credentials;  ///< What a proxy client has to give. It is empty where only the session reaches the port.
  uint64_t connection_limit = 0;  ///< The supervisor hands over no more than this at once.
  CORDON_FIELDS(resolver, credentials, connection_limit)
};

/// It takes the place of an earlier one.
struct SetEngineResolver {
  SharedFd resolver;  ///< The socket at which containers' DNS questions arrive, while there is an engine.
  CORDON_FIELDS(resolver)
};

struct LiveSecret {
  Secret secret;
  std::string placeholder;
  std::string value;      ///< It is empty until the source has been read.
  std::string user = {};  ///< If set, it takes the place of the user's name in Basic authentication.
  CORDON_FIELDS(secret, placeholder, value, user)
};

/// These are switched on from now on, and no others.
struct SetSecrets {
  std::vector<LiveSecret> secrets;
  CORDON_FIELDS(secrets)
};

/// Both are PEM.
struct SetCertificates {
  std::string
      session_ca;  ///< The key and the certificate with which the gateway answers for a host whose requests it reads.
  std::string trusted;  ///< The authorities that may vouch for that host.
  CORDON_FIELDS(session_ca, trusted)
};

/// A connection from inside. Without a route, the client speaks one of the proxy protocols.
struct ServeClient {
  ConnectionId connection = 0;
  SharedFd client;
  std::optional<Route> route;
  CORDON_FIELDS(connection, client, route)
};

/// A connection from the machine's loopback to one of the session's servers.
struct ServeVisitor {
  ConnectionId connection = 0;
  SharedFd visitor;
  SharedFd server;
  CORDON_FIELDS(connection, visitor, server)
};

struct ServeSshClient {
  SharedFd client;
  CORDON_FIELDS(client)
};

struct ServeGpgClient {
  SharedFd client;
  CORDON_FIELDS(client)
};

/// A client that asks for names over TCP. Its socket does not block.
struct ServeNameClient {
  SharedFd client;
  CORDON_FIELDS(client)
};

struct CutConnections {
  std::vector<ConnectionId> connections;
  CORDON_FIELDS(connections)
};

struct GatewayAnswer {
  uint64_t ticket = 0;
  std::variant<TurnedAway, Done, NameAddress, Route, AgentReply> reply;
  CORDON_FIELDS(ticket, reply)
};

using ToGateway = std::variant<GatewaySetup, SetSecrets, SetCertificates, ServeClient, ServeVisitor, ServeSshClient,
                               ServeGpgClient, ServeNameClient, CutConnections, GatewayAnswer, Sync, SetEngineResolver>;

}  // namespace cordon
