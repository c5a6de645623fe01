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

// Keeps a key host as busy as one client may.
class Load {
 public:
  // Returns once gbpd has had time to open the card. Until then its CPU signs, and the gateway may
  // refuse a part of this load.
  Load(Machine& machine, const char* type) : host_{machine, type} {
    for (int i = 0; i < remote::most_batch_items; ++i) {
      v1::SignRequest& item = *batch_.add_items();
      item.set_key(remote::string_of(reference_.name()));
      item.set_digest(remote::string_of(digest));
    }
    // A slow or busy CPU makes the gateway refuse all but the one batch that a client may always
    // have.
    for (int i = 0; i < (machine.has_card ? 16 : 1); ++i) channels_.push_back(host_.connect());
    static_cast<void>(run(std::chrono::seconds{machine.has_card ? 2 : 0}));
  }

  [[nodiscard]] Counters measure() const {
    std::vector<Stream> streams;
    const double seconds = seconds_of([&] { streams = run(std::chrono::seconds{1}); });
    const double items = batch_.items_size();
    double batches = 0;
    for (const Stream& stream : streams) {
      verify(stream.refusal.empty(), stream.refusal.c_str());
      verify_signature(reference_, stream.latest.items().rbegin()->signature());
      batches += stream.batches;
    }
    return {{"items_per_second", batches * items / seconds},
            {"request_bytes", static_cast<double>(batch_.ByteSizeLong()) / items},
            {"response_bytes", static_cast<double>(streams[0].latest.ByteSizeLong()) / items}};
  }

 private:
  struct Stream {
    double batches = 0;
    v1::BatchResponse latest;
    std::string refusal;  // the reason for the last one, if any
  };

  [[nodiscard]] std::vector<Stream> run(Clock::duration length) const {
    const Clock::time_point end = Clock::now() + length;
    std::vector<std::future<Stream>> threads;
    threads.reserve(channels_.size());
    for (const auto& channel : channels_) {
      threads.push_back(std::async(std::launch::async, [&] { return send_until(channel, end); }));
    }
    std::vector<Stream> streams(threads.size());
    std::ranges::transform(threads, streams.begin(), [](auto& thread) { return thread.get(); });
    return streams;
  }

  [[nodiscard]] Stream send_until(const std::shared_ptr<grpc::Channel>& channel,
                                  Clock::time_point end) const {
    const auto stub = v1::Signer::NewStub(channel);
    grpc::ClientContext context;
    const auto call = stub->SignBatches(&context);
    Stream stream;
    for (; stream.batches == 0 || Clock::now() < end; ++stream.batches) {
      verify(call->Write(batch_) && call->Read(&stream.latest), "a stream has ended");
      verify(stream.latest.items_size() == batch_.items_size(), "an answer is missing");
      for (const v1::BatchResponse::Item& item : stream.latest.items()) {
        if (item.code() != 0) stream.refusal = item.error();
      }
    }
    return stream;
  }

  const KeyHost host_;
  const held::Reference reference_ = host_.reference();
  v1::BatchRequest batch_;
  std::vector<std::shared_ptr<grpc::Channel>> channels_;
};

// Times blocking calls, as a server on that daemon's machine makes them.
class LoneCaller {
 public:
  LoneCaller(const std::string& socket, held::Reference reference)
      : daemon_{{socket}}, reference_{std::move(reference)} {
    request_.header.hash = static_cast<held::Hash>(sha::Hash::sha256);
  }

  void call() {
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
    times_.push_back(1e6 * seconds_of([&] { answer_ = client_.sign(request_); }));
    verify(static_cast<bool>(answer_), answer_.why());
  }

  [[nodiscard]] double median_microseconds() const {
    verify_signature(reference_, answer_.signature);
    return median(times_);
  }

 private:
  Daemon daemon_;
  held::Client client_{daemon_};
  const held::Reference reference_;
  held::Request request_ = reference_.request(held::Scheme::rsa_pkcs1, digest);
  held::Answer answer_;
  std::vector<double> times_;
};

Counters lone_request(Machine& machine) {
  const KeyHost host{machine, "RSA-2048"};
  const RunningDaemon front_end{"host", host.with_tls({"--upstream", host.address})};
  LoneCaller on_host{host.gbpd.socket(), host.reference()};
  LoneCaller on_front_end{front_end.socket(), host.reference()};
  // They take turns, so that a change in the machine's speed affects both alike.
  for (int i = 0; i < 300; ++i) {
    on_host.call();
    on_front_end.call();
  }
  const double local = on_host.median_microseconds();
  const double remote = on_front_end.median_microseconds();
  return {{"local_us", local}, {"remote_us", remote}, {"added_us", remote - local}};
}

}  // namespace of_remote
}  // namespace

void add_remote(Machine& machine) {
  const std::string where = machine.has_card ? "/cuda" : "/host";
  add_counted("remote/rsa2048_private" + where,
              [&machine] { return of_remote::Load{machine, "RSA-2048"}.measure(); });
  add_counted("remote/p256_sign" + where,
              [&machine] { return of_remote::Load{machine, "P-256"}.measure(); });
  add_counted("remote/lone_rsa2048" + where,
              [&machine] { return of_remote::lone_request(machine); });
}

}  // namespace gbp::bench
