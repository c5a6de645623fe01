// A libFuzzer target for all that is read about held keys: references, keys' files, the commands of
// `gbp key`, and requests for signatures, alone and in a session.
//
// An input's first byte picks one valid example, and the rest are changes to it.

#include <openssl/evp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "client/command_processor.hpp"
#include "gbp/detail/os/log.hpp"
#include "held/batched.hpp"
#include "held/connection.hpp"
#include "signing/signing_services.hpp"

namespace gbp::test {
namespace {

namespace wire = detail::wire;

void require(bool holds) {
  if (!holds) std::abort();
}

struct Subject {
  Subject() {
    detail::log_sink = [](detail::LogLine) noexcept {};
    for (EVP_PKEY* const made : {EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{1024}),
                                 EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
                                 EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519")}) {
      const support::Key key{made};
      held::Record command;
      command.add("command", "import").add("token", std::string(64, '7')).add("label", "a");
      command.private_key = held::encode_private_key(made);
      imports.emplace_back(std::string_view{command.text()});
      const auto name = keys.execute(command.text(), manager).identifier_at("name");
      references.push_back(keys.find(name)->material->reference);
      files.emplace_back(std::string_view{keys.find(name)->to_file().text()});
    }
    add_signing_services(services, signer);
  }
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;
  ~Subject() { std::filesystem::remove_all(folder); }

  [[nodiscard]] held::Request request(std::size_t key) const {
    constexpr std::array schemes{held::Scheme::rsa_pss, held::Scheme::ecdsa, held::Scheme::ed25519};
    return references[key].request(schemes.at(key), std::array<std::uint8_t, 20>{});
  }

  std::string pattern = "/tmp/gbp-fuzz-XXXXXX";
  const std::filesystem::path folder = ::mkdtemp(pattern.data());
  const daemon::Peer manager{::geteuid()};
  daemon::HeldKeys keys{{folder}};
  daemon::KeySigner signer{keys, {}, nullptr};
  daemon::Services services;
  std::vector<held::Reference> references;
  std::vector<std::string> imports;
  std::vector<std::string> files;
};

// Each three bytes give a place and a value, which replaces the byte there. Two values instead cut
// the text or lengthen it.
std::string changed(BytesView example, BytesView changes) {
  std::string text{example.begin(), example.end()};
  for (; changes.size() >= 3 && !text.empty(); changes = changes.subspan(3)) {
    const std::size_t place = (changes[0] * 256U + changes[1]) % text.size();
    if (changes[2] == 0xfe) {
      text.resize(place);
    } else {
      text.replace(place, changes[2] == 0xfd ? 0 : 1, 1, static_cast<char>(changes[2]));
    }
  }
  return text;
}

void read_reference(const std::string& bytes) try {
  if (const auto reference = held::Reference::from_file(bytes)) {
    require(held::Reference::from_der(reference->to_der())->name() == reference->name());
  }
} catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): that is a refusal
}

void read_key_file(const std::string& text) try {
  daemon::Accounts accounts;
  const auto key = daemon::HeldKey::from_file(held::Record::parse(text), accounts);
  const held::SecretText written = key.to_file().text();
  require(daemon::HeldKey::from_file(held::Record::parse(written), accounts).name() == key.name());
} catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): that is a refusal
}

void run_command(Subject& subject, const std::string& command) {
  const held::Record reply = subject.keys.execute(command, subject.manager);
  require(reply.private_key.empty());
  require(subject.keys.execute(command, {.user = 64001}).has("error"));
}

// A signature needs the key's own name and token.
void call(Subject& subject, std::size_t key, const std::string& message) {
  std::array<int, 2> ends{};
  require(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) == 0);
  const detail::Descriptor near{ends[0]};
  const detail::Descriptor far{ends[1]};
  ::send(near.get(), message.data(), message.size(), MSG_DONTWAIT);
  const auto received = held::receive_message(far.get(), 4096, held::Clock::now());
  if (!received) return;
  const auto answer = held::decode_answer(answer_call(
      subject.keys, subject.signer, wire::Purpose::signing, {.user = 64001}, *received));
  const held::SecretText valid = encode(subject.request(key));
  require(*answer ? received->starts_with(valid.substr(0, 64)) : answer->signature.empty());
}

// On the heap, where AddressSanitizer sees a step past its end.
struct SessionMemory {
  wire::ControlBlock block{};
  held::InputRecord in{};
  std::array<std::byte, 64> arena{};
  std::array<std::byte, 4> status{};
  held::OutputRecord<held::short_signature> out{};
};

void run_batch(Subject& subject, std::size_t key, BytesView changes) {
  const auto memory = std::make_unique<SessionMemory>();
  const struct {
    wire::Command command;
    held::InputRecord in;
  } valid{{held::BatchedSign<held::short_signature>::Kernel::gbp_format, 1, 64,
           offsetof(SessionMemory, in), offsetof(SessionMemory, arena),
           offsetof(SessionMemory, out), offsetof(SessionMemory, status)},
          {subject.request(key).header, {0, 20}}};
  std::string bytes = changed(std::as_bytes(std::span{&valid, 1}), changes);
  bytes.resize(sizeof valid);
  std::memcpy(static_cast<void*>(&memory->block.slots[0].command), bytes.data(),
              sizeof valid.command);
  std::memcpy(static_cast<void*>(&memory->in), &bytes[sizeof valid.command], sizeof valid.in);
  memory->block.launched[0] = 1;

  daemon::CommandProcessor processor{std::as_writable_bytes(std::span{memory.get(), 1}),
                                     subject.services};
  using enum daemon::CommandProcessor::State;
  for (auto state = waiting; state != idle && state != protocol_error; state = processor.work())
    std::this_thread::yield();
}

void fuzz(BytesView input) {
  static Subject subject;
  const std::size_t key = input[0] % subject.references.size();
  const BytesView changes = input.subspan(1);
  const held::Reference& reference = subject.references[key];
  const held::SecretText request = encode(subject.request(key));
  const auto size = static_cast<std::uint32_t>(request.size());
  const std::string framed =
      std::string{reinterpret_cast<const char*>(&size), sizeof size}.append(request);
  switch (input[0] / subject.references.size() % 7) {
    case 0: read_reference(changed(reference.to_der(), changes)); break;
    case 1: read_reference(changed(reference.to_pem(), changes)); break;
    case 2: read_key_file(changed(subject.files[key], changes)); break;
    case 3: run_command(subject, changed(subject.imports[key], changes)); break;
    case 4:
      run_command(subject,
                  changed("command: describe\nname: " + held::to_hex(reference.name()), changes));
      break;
    case 5: call(subject, key, changed(framed, changes)); break;
    default: run_batch(subject, key, changes); break;
  }
}

}  // namespace
}  // namespace gbp::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size != 0) gbp::test::fuzz({data, size});
  return 0;
}
