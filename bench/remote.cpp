// Signatures with a held key through gbp-gateway, with mutual TLS on loopback. The clients, the
// gateway and gbpd share the machine's cores.

#include <grpcpp/grpcpp.h>
#include <netinet/in.h>

#include <future>
#include <string>
#include <vector>

#include "child_process.hpp"
#include "common/protocol.hpp"
#include "common/tls.hpp"
#include "held/client.hpp"
#include "held/files.hpp"
#include "held/reference.hpp"
#include "machine.hpp"

namespace gbp::bench {
namespace {
namespace of_remote {

using Clock = std::chrono::steady_clock;

constexpr std::array<std::uint8_t, 32> digest{1, 2, 3};

std::string free_address() {
  const detail::Descriptor probe{::socket(AF_INET, SOCK_STREAM, 0)};
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  verify(probe && ::bind(probe.get(), reinterpret_cast<sockaddr*>(&address), size) == 0 &&
             ::getsockname(probe.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0,
         "cannot find a free port");
  return "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
}

// A gbpd with one key, and its gateway. One certificate serves both sides, and vouches for itself.
class KeyHost {
  TemporaryFolder folder_;

 public:
  KeyHost(Machine& machine, const char* type)
      : gbpd{machine.has_card ? machine.backend_name() : "auto", {"--keys", folder_ / "keys"}} {
    verify(ChildProcess{{"openssl", "req", "-x509", "-newkey", "ed25519", "-noenc", "-subj",
                         "/CN=bench", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", tls.key,
                         "-out", tls.certificate}}
               .succeeds(),
           "cannot make a certificate");
    verify(
        ChildProcess{{program_beside_this("gbp"), "key", "generate", "--type", type, "--socket",
                      gbpd.socket(), "--out", folder_ / "key.ref", "--allow-remote", "127.0.0.1"}}
            .succeeds(),
        "cannot make a key");
    gateway_.emplace(with_tls(
        {program_beside_this("gbp-gateway"), "--socket", gbpd.socket(), "--listen", address}));
    verify(connect()->WaitForConnected(std::chrono::system_clock::now() + std::chrono::seconds{20}),
           "the gateway does not answer");
  }

  const std::string address = free_address();
  const remote::TlsFiles tls{folder_ / "tls.pem", folder_ / "tls.key", folder_ / "tls.pem"};
  const RunningDaemon gbpd;

  [[nodiscard]] std::vector<std::string> with_tls(std::vector<std::string> words) const {
    words.insert(words.end(), {"--tls-certificate", tls.certificate, "--tls-key", tls.key,
                               "--tls-ca", tls.authority});
    return words;
  }

  [[nodiscard]] held::Reference reference() const {
    auto read = held::Reference::from_file(held::read_file(folder_ / "key.ref"));
    if (!read) throw std::runtime_error{"gbp has written no reference"};
    return *read;
  }

  // Each has a connection of its own.
  [[nodiscard]] std::shared_ptr<grpc::Channel> connect() const {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
    return grpc::CreateCustomChannel(address, remote::channel_credentials(tls), arguments);
  }

 private:
  std::optional<ChildProcess> gateway_;
};

void verify_signature(const held::Reference& reference, BytesView signature) {
  const support::Key key = reference.decode_public_key();
  const support::KeyContext context{EVP_PKEY_CTX_new_from_pkey(nullptr, key.get(), nullptr)};
  verify(EVP_PKEY_verify_init(context.get()) == 1 &&
             EVP_PKEY_CTX_set_signature_md(context.get(), EVP_sha256()) == 1 &&
             EVP_PKEY_verify(context.get(), signature.data(), signature.size(), digest.data(),
                             digest.size()) == 1,
         "a signature is wrong");
}

// Sends one batch after another until `end`, and returns how many were answered from `start` on.
double count_batches(const KeyHost& host, const v1::BatchRequest& batch,
                     v1::BatchResponse& response, Clock::time_point start, Clock::time_point end) {
  const auto stub = v1::Signer::NewStub(host.connect());
  grpc::ClientContext context;
  const auto stream = stub->SignBatches(&context);
  double count = 0;
  for (Clock::time_point now = Clock::now(); now < end;) {
    verify(stream->Write(batch) && stream->Read(&response), "a stream has ended");
    verify(std::ranges::count(response.items(), 0, &v1::BatchResponse::Item::code) ==
               batch.items_size(),
           "a request was refused");
    now = Clock::now();
    if (now >= start && now < end) ++count;
  }
  verify_signature(host.reference(), response.items().rbegin()->signature());
  return count;
}

Counters throughput(Machine& machine, const char* type) {
  const KeyHost host{machine, type};
  const held::KeyName name = host.reference().name();
  v1::BatchRequest batch;
  for (int i = 0; i < (machine.has_card ? remote::most_batch_items : 64); ++i) {
    v1::SignRequest& item = *batch.add_items();
    item.set_key(remote::string_of(name));
    item.set_digest(remote::string_of(digest));
  }
  const std::chrono::milliseconds length{machine.has_card ? 4000 : 1000};
  const Clock::time_point start = Clock::now() + length * 3 / 4;  // gbpd opens the card meanwhile
  std::vector<v1::BatchResponse> responses(machine.has_card ? 16 : 4);
  std::vector<std::future<double>> streams;
  streams.reserve(responses.size());
  for (v1::BatchResponse& response : responses) {
    streams.push_back(std::async(std::launch::async, [&] {
      return count_batches(host, batch, response, start, start + length);
    }));
  }
  double batches = 0;
  for (auto& stream : streams) batches += stream.get();
  const double items = batch.items_size();
  return {{"items_per_second", batches * items / std::chrono::duration<double>{length}.count()},
          {"request_bytes", static_cast<double>(batch.ByteSizeLong()) / items},
          {"response_bytes", static_cast<double>(responses.front().ByteSizeLong()) / items}};
}

// The median time of a blocking call, as a server on that daemon's machine makes it.
double lone_microseconds(const std::string& socket, const held::Reference& reference) {
  Daemon daemon{{socket}};
  held::Client client{daemon};
  held::Request request = reference.request(held::Scheme::rsa_pkcs1, digest);
  request.header.hash = static_cast<held::Hash>(sha::Hash::sha256);
  held::Answer answer;
  std::vector<double> times(300);
  for (double& time : times) {
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
    time = 1e6 * seconds_of([&] { answer = client.sign(request); });
    verify(static_cast<bool>(answer), answer.why());
  }
  verify_signature(reference, answer.signature);
  return median(times);
}

Counters lone_request(Machine& machine) {
  const KeyHost host{machine, "RSA-2048"};
  const RunningDaemon front_end{"host", host.with_tls({"--upstream", host.address})};
  const double local = lone_microseconds(host.gbpd.socket(), host.reference());
  const double remote = lone_microseconds(front_end.socket(), host.reference());
  return {{"local_us", local}, {"remote_us", remote}, {"added_us", remote - local}};
}

}  // namespace of_remote
}  // namespace

void add_remote(Machine& machine) {
  const std::string where = machine.has_card ? "/" + machine.backend_name() : "/host";
  add_counted("remote/rsa2048_private" + where,
              [&machine] { return of_remote::throughput(machine, "RSA-2048"); });
  add_counted("remote/p256_sign" + where,
              [&machine] { return of_remote::throughput(machine, "P-256"); });
  add_counted("remote/lone_rsa2048" + where,
              [&machine] { return of_remote::lone_request(machine); });
}

}  // namespace gbp::bench
