#include "gateway/signer_service.hpp"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <utility>

#include "gbp/detail/os/printable.hpp"
#include "gbp/prometheus.hpp"
#include "held/requests.hpp"

namespace gbp::remote {
namespace {

using held::Outcome;

// Half the time after which a front end gives a batch up and sends it again.
constexpr std::chrono::duration<double> longest_good_wait = std::chrono::milliseconds{250};

// Each call may have a batch in flight, and must not wait for a channel behind another client's.
constexpr Options dispatcher_options(std::uint32_t max_batch) {
  return {.max_batch = max_batch, .streams = 256, .workers = 2, .arena_bytes = 128U << 10};
}

// Nothing for a number that names no hash.
std::optional<held::Hash> hash_from(v1::Hash given, v1::Hash otherwise) noexcept {
  v1::Hash hash = given != v1::HASH_UNSPECIFIED ? given : otherwise;
  if (hash == v1::HASH_UNSPECIFIED) hash = v1::HASH_SHA256;
  return v1::Hash_IsValid(hash) ? std::optional{static_cast<held::Hash>(hash - 1)} : std::nullopt;
}

// Makes gbpd's request, or says what is wrong with the item. gbpd checks that it suits the key.
const char* convert(const v1::SignRequest& item, const RemoteKey& key, held::Request& made) try {
  const auto hash = hash_from(item.hash(), v1::HASH_SHA256);
  const auto mask_hash = hash_from(item.mask_hash(), item.hash());
  if (!hash || !mask_hash || !v1::Scheme_IsValid(item.scheme())) return "unknown scheme or hash";
  const held::Scheme scheme = item.scheme() == v1::SCHEME_UNSPECIFIED
                                  ? key.usual_scheme()
                                  : static_cast<held::Scheme>(item.scheme());
  if (item.input_case() == v1::SignRequest::INPUT_NOT_SET) return "there is no message or digest";
  if (item.has_digest() && scheme == held::Scheme::ed25519) return "Ed25519 signs no digest";
  const std::string& input = item.has_digest() ? item.digest() : item.message();
  if (input.size() > longest_item_input) return "the message is over the limit of 1 MiB";

  made = key.reference.request(scheme, {});
  made.input = item.has_digest()
                   ? Buffer{input}
                   : held::input_for(scheme == held::Scheme::mldsa ? key.public_key() : nullptr,
                                     scheme, *hash, input);
  made.header.hash = *hash;
  made.header.mask_hash = *mask_hash;
  made.header.salt_size = item.has_salt_size()
                              ? item.salt_size()
                              : static_cast<std::uint32_t>(held::facts_of(*hash)->size);
  if (item.token().empty()) return nullptr;
  if (item.token().size() != made.header.token.size()) return "a token has 32 bytes";
  std::ranges::copy(item.token(), made.header.token.begin());
  return nullptr;
} catch (const std::runtime_error&) {
  ERR_clear_error();
  return held::text_of(Outcome::bad_request).sentence;
}

// Some of a batch's requests, and where their answers go.
struct RequestGroup {
  std::vector<held::Request> requests;
  std::vector<held::Answer*> answers;

  // Leaves an answer as it is if the session fails. Returns false if another session is worth
  // trying then, which it is not if gbpd hangs.
  template <class Op>
  [[nodiscard]] bool try_on(Dispatcher<Op, Daemon>& dispatcher) const {
    if (requests.size() < 2) return true;  // a call of its own is quicker
    std::vector<typename Op::Response> records(requests.size());
    std::vector<Status> statuses(requests.size());
    const Status first_failure = dispatcher.run(requests, records, statuses);
    for (std::size_t i = 0; i < requests.size(); ++i) {
      if (statuses[i] == Status::ok) *answers[i] = records[i].answer();
    }
    return first_failure == Status::timed_out || std::ranges::count(statuses, Status::ok) != 0;
  }

  void call_for_the_rest(held::Client& client, const grpc::ServerContext& call) const {
    for (std::size_t i = 0; i < requests.size(); ++i) {
      if (answers[i]->outcome != Outcome::no_daemon) continue;
      // Asking makes gRPC poll, which costs several times as much as a signature in a batch, and
      // would delay a lone request.
      if (requests.size() > 1 && call.IsCancelled()) return;
      *answers[i] = client.sign(requests[i]);
    }
  }
};

// Returns what is wrong with the message, or null. It counts the items first, because an empty one
// takes two bytes there and about a hundred in memory.
const char* decode(const grpc::ByteBuffer& message, v1::BatchRequest& batch) {
  using Wire = google::protobuf::internal::WireFormatLite;
  grpc::Slice bytes;
  if (!message.DumpToSingleSlice(&bytes).ok()) return "a batch cannot be read";
  const auto size = static_cast<int>(bytes.size());
  google::protobuf::io::CodedInputStream input{bytes.begin(), size};
  int items = 0;
  for (auto tag = input.ReadTag(); tag != 0; tag = input.ReadTag()) {
    if (!Wire::SkipField(&input, tag)) return "a batch cannot be read";
    if (Wire::GetTagFieldNumber(tag) == v1::BatchRequest::kItemsFieldNumber) ++items;
    if (items > most_batch_items) return "a batch is over the limit of 512 items";
  }
  return batch.ParseFromArray(bytes.begin(), size) ? nullptr : "a batch cannot be read";
}

grpc::Status status_of(const held::Answer& answer) {
  return answer ? grpc::Status::OK : grpc::Status{code_of(answer.outcome), answer.why()};
}

}  // namespace

// A client, by the names in its certificate: the subject's alternative names, or else its common
// name.
struct SignerService::Caller {
  explicit Caller(const grpc::ServerContext& context) : call{context} {
    for (const grpc::string_ref& name : context.auth_context()->GetPeerIdentity()) {
      id.append(names.emplace_back(name.begin(), name.end())) += ' ';
    }
    flow = static_cast<std::uint32_t>(std::hash<std::string>{}(id));
  }

  const grpc::ServerContext& call;
  std::vector<std::string> names;
  std::string id;  // all of them
  std::uint32_t flow = 0;
};

// Finds the keys of one call. At the first miss it has the directory refreshed, so that a key can
// be used as soon as it has been imported.
class SignerService::KeyFinder {
 public:
  KeyFinder(KeyDirectory& directory, const Caller& caller)
      : directory_{directory}, caller_{caller} {}

  // Null, with `refusal` set, unless the caller may use the key. The result lasts until the next
  // call.
  const RemoteKey* find(const std::string& bytes, held::Answer& refusal) {
    held::KeyName name{};
    if (bytes.size() != name.size()) {
      refusal = {
          Outcome::bad_request, {}, "a key's name is all of its 32 bytes, not in hexadecimal"};
      return nullptr;
    }
    std::ranges::copy(bytes, name.begin());
    const RemoteKey* key = look_up(name);
    if (key == nullptr && !std::exchange(has_refreshed_, true)) {
      directory_.refresh(detail::Clock::now());
      keys_ = directory_.keys();
      key = look_up(name);
    }
    if (key == nullptr) {
      refusal = {directory_.is_current() ? Outcome::not_for_this_host : Outcome::no_daemon};
    }
    return key;
  }

 private:
  [[nodiscard]] const RemoteKey* look_up(const held::KeyName& name) const {
    const auto found = keys_->find(name);
    return found != keys_->end() && found->second.is_for(caller_.names) ? &found->second : nullptr;
  }

  KeyDirectory& directory_;
  const Caller& caller_;
  std::shared_ptr<const KeyDirectory::Keys> keys_ = directory_.keys();
  bool has_refreshed_ = false;
};

SignerService::Session::Session(const DaemonOptions& where)
    : daemon{where},
      for_short{daemon, dispatcher_options(most_batch_items)},
      for_long{daemon, dispatcher_options(64)} {}

SignerService::SignerService(Daemon& daemon, const DaemonOptions& where, KeyDirectory& directory)
    : directory_{directory}, client_{daemon} {
  while (sessions_.size() < session_count) sessions_.emplace_back(where);
  // This replaces the generated handler of SignBatches, which would decode a batch of any size.
  constexpr int index_of_sign_batches = 1;
  MarkMethodStreamed(index_of_sign_batches,
                     new grpc::internal::TemplatedBidiStreamingHandler<BatchStream, false>{
                         std::bind_front(&SignerService::sign_batches, this)});
}

std::vector<held::Answer> SignerService::sign(const Caller& caller, Requests requests) {
  std::vector<held::Answer> answers(requests.size());
  if (const Admission::Permit permit{items_, caller.id, requests.size()}) {
    const std::size_t backlog = items_.taken();
    const auto begun = detail::Clock::now();
    sign_admitted(caller, requests, answers);
    items_.adapt(requests.size(), backlog, (detail::Clock::now() - begun) / longest_good_wait);
  } else {
    std::ranges::fill(answers, held::Answer{Outcome::overloaded});
  }
  std::array<std::uint64_t, held::outcome_texts.size()> counts{};
  for (const held::Answer& answer : answers) ++counts.at(index_of(answer.outcome));
  for (std::size_t i = 0; i < counts.size(); ++i) outcomes_.at(i) += counts.at(i);
  if (counts.at(index_of(Outcome::not_for_this_host)) != 0) {
    refusals_.log("the client ", detail::printable(caller.id),
                  "asks for a key that is not here, or that does not list it");
  }
  return answers;
}

void SignerService::sign_admitted(const Caller& caller, Requests requests,
                                  std::span<held::Answer> answers) {
  KeyFinder finder{directory_, caller};
  RequestGroup short_ones;
  RequestGroup long_ones;
  RequestGroup unbatched;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const RemoteKey* const key = finder.find(requests[i]->key(), answers[i]);
    if (key == nullptr) continue;
    held::Request request;
    if (const char* const problem = convert(*requests[i], *key, request)) {
      answers[i] = {Outcome::bad_request, {}, problem};
      continue;
    }
    request.header.flow = caller.flow;
    RequestGroup* group = key->has_short_signatures() ? &short_ones : &long_ones;
    if (request.input.bytes().size() > held::longest_batched_input) group = &unbatched;
    group->requests.push_back(std::move(request));
    group->answers.push_back(&answers[i]);
  }
  // gbpd may have no room for a session, so the others are tried too.
  const auto run = [&, turn = batches_++](const RequestGroup& group, auto dispatcher) {
    for (std::size_t attempt = 0; attempt < session_count && !client_.is_away(); ++attempt) {
      if (group.try_on(sessions_[(turn + attempt) % session_count].*dispatcher)) return;
    }
  };
  run(short_ones, &Session::for_short);
  run(long_ones, &Session::for_long);
  for (const RequestGroup* group : {&short_ones, &long_ones, &unbatched})
    group->call_for_the_rest(client_, caller.call);
}

grpc::Status SignerService::refuse_call() {
  ++refused_calls_;
  return {grpc::RESOURCE_EXHAUSTED, "too many calls are open, of this client or of all"};
}

grpc::Status SignerService::Sign(grpc::ServerContext* context, const v1::SignRequest* request,
                                 v1::SignResponse* response) {
  const Caller caller{*context};
  const Admission::Permit permit{calls_, caller.id, 1};
  if (!permit) return refuse_call();
  const held::Answer answer = sign(caller, {&request, 1}).front();
  response->set_signature(string_of(answer.signature));
  return status_of(answer);
}

grpc::Status SignerService::sign_batches(grpc::ServerContext* context, BatchStream* stream) {
  const Caller caller{*context};
  const Admission::Permit permit{calls_, caller.id, 1};
  if (!permit) return refuse_call();
  v1::BatchResponse response;
  v1::BatchRequest batch;
  for (grpc::ByteBuffer message; stream->Read(&message); response.Clear()) {
    if (const char* const problem = decode(message, batch))
      return {grpc::INVALID_ARGUMENT, problem};
    const Requests requests{batch.items().data(), static_cast<std::size_t>(batch.items_size())};
    for (const held::Answer& answer : sign(caller, requests)) {
      v1::BatchResponse::Item& item = *response.add_items();
      item.mutable_signature()->assign(answer.signature.begin(), answer.signature.end());
      if (answer) continue;
      item.set_code(code_of(answer.outcome));
      item.set_reason(std::string{held::text_of(answer.outcome).label});
      item.set_error(answer.why());
    }
    if (!stream->Write(response)) break;
  }
  return grpc::Status::OK;
}

grpc::Status SignerService::GetPublicKey(grpc::ServerContext* context,
                                         const v1::PublicKeyRequest* request,
                                         v1::PublicKeyResponse* response) {
  const Caller caller{*context};
  const Admission::Permit permit{calls_, caller.id, 1};
  if (!permit) return refuse_call();
  KeyFinder finder{directory_, caller};
  held::Answer refusal;
  const RemoteKey* const key = finder.find(request->key(), refusal);
  if (key == nullptr) return status_of(refusal);
  response->set_public_key(string_of(key->reference.public_key()));
  response->set_type(key->type);
  return grpc::Status::OK;
}

std::string SignerService::metrics() const {
  using Text = detail::PrometheusText;
  Text text{{}};
  const auto add = [&](const char* name, const char* type, const char* help, std::uint64_t value) {
    text.begin(name, type, help);
    text.line({}, Text::plain(value));
  };
  add("gbp_gateway_serving", "gauge", "Whether gbpd answers.", directory_.is_current() ? 1 : 0);
  add("gbp_gateway_keys", "gauge", "Keys that list a remote client.", directory_.keys()->size());
  add("gbp_gateway_calls", "gauge", "Calls and streams that are open.", calls_.taken());
  add("gbp_gateway_refused_calls_total", "counter", "Calls beyond the limits.", refused_calls_);
  text.begin("gbp_gateway_requests_total", "counter", "Requests for signatures, by their outcome.");
  for (std::size_t i = 1; i < outcomes_.size(); ++i) {
    text.line(Text::label("outcome", held::outcome_texts.at(i).label),
              Text::plain(outcomes_.at(i)));
  }
  return text.take();
}

}  // namespace gbp::remote
