#include "key/key_command.hpp"

#include <openssl/rand.h>
#include <sys/prctl.h>

#include <chrono>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <thread>

#include "decode.hpp"
#include "held/files.hpp"
#include "held/reference.hpp"
#include "key/key_hosts.hpp"

namespace gbp::cli {
namespace {

namespace fs = std::filesystem;
using held::Record;

// A server that has been told to reload goes on with its old key for a moment.
constexpr std::chrono::seconds time_to_fall_idle{10};

Record command_for(std::string_view verb) { return Record{}.add("command", verb); }

void add_access_list(Record& command, const KeyOptions& options) {
  for (const std::string& name : options.users) command.add("user", name);
  for (const std::string& name : options.groups) command.add("group", name);
  for (const std::string& name : options.remotes) command.add("remote", name);
}

// The user may give a key's reference in place of its name.
std::string name_in(const std::string& given) {
  const bool is_hex = given.find_first_not_of("0123456789abcdefABCDEF") == std::string::npos;
  if (is_hex) return given;
  if (!fs::exists(given)) {
    throw std::runtime_error{
        "there is no file " + given +
        ", and a key's name is 64 hexadecimal digits, or at least the first 8"};
  }
  const auto reference = held::Reference::from_file(held::read_file(given));
  if (!reference) throw std::runtime_error{given + " is not a key reference"};
  return held::to_hex(reference->name());
}

support::Key generate_key(const std::string& type) {
  EVP_PKEY* key = nullptr;
  if (type.starts_with("RSA-")) {
    key = EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{std::stoul(type.substr(4))});
  } else if (type.starts_with("P-")) {
    key = EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", type.c_str());
  } else {
    const support::KeyContext context{EVP_PKEY_CTX_new_from_name(nullptr, type.c_str(), nullptr)};
    if (!context) throw std::runtime_error{type + " needs OpenSSL 3.5 or later"};
    if (EVP_PKEY_keygen_init(context.get()) == 1) EVP_PKEY_keygen(context.get(), &key);
  }
  support::require(key != nullptr, "cannot generate a key");
  return support::Key{key};
}

// A file from a key folder has the key's clients too. Unless the command names others, they must
// carry over, because an empty list would admit any local client.
KeyOptions with_stored_clients(KeyOptions options, std::string_view contents) {
  const bool names_clients =
      !options.users.empty() || !options.groups.empty() || !options.remotes.empty();
  const std::string start_of_key_file = std::string{held::key_format_field} + ":";
  if (names_clients || !contents.starts_with(start_of_key_file)) return options;
  const Record stored = Record::parse(contents);
  options.users = stored.all("user");
  options.groups = stored.all("group");
  options.remotes = stored.all("remote");
  return options;
}

support::Key decode_key(const held::SecretText& contents, const KeyOptions& options) try {
  if (held::Reference::from_file(contents)) {
    throw std::runtime_error{options.subject + " is a key reference already, and holds no key"};
  }
  held::SecretText password;
  if (!options.password_file.empty()) password = held::read_file(options.password_file);
  const std::string_view first_line =
      std::string_view{password}.substr(0, password.find_first_of("\r\n"));
  return openssl::detail::decode(contents,
                                 options.password_file.empty() ? openssl::Password{} : first_line,
                                 openssl::detail::Part::private_key, options.subject);
} catch (const openssl::KeyError& error) {
  if (error.cause() != openssl::KeyError::Cause::needs_password) throw;
  throw std::runtime_error{std::string{error.what()} + "; give it with --password-file"};
}

// The file for a new reference. One that exists is never replaced, as it may be a key.
class ReferenceFile {
 public:
  // `name` is that of the key, whose own reference may be there already.
  ReferenceFile(const fs::path& path, std::string_view name) : path_{path} {
    if (!fs::exists(fs::symlink_status(path))) {
      new_file_.emplace(path);
      return;
    }
    earlier_ = held::Reference::from_file(held::read_file(path));
    if (!earlier_ || !held::to_hex(earlier_->name()).starts_with(name)) refuse();
  }

  [[nodiscard]] const std::optional<held::Reference>& earlier() const noexcept { return earlier_; }

  void write(const held::Reference& reference) {
    if (new_file_) new_file_->commit(reference.to_pem(), held::AtomicFile::IfPresent::fail);
    if (earlier_ && earlier_->to_der() != reference.to_der()) refuse();
  }

 private:
  [[noreturn]] void refuse() const {
    throw std::runtime_error{path_.string() + " exists, and gbp replaces no file; name a new one"};
  }

  const fs::path path_;
  std::optional<held::AtomicFile> new_file_;
  std::optional<held::Reference> earlier_;
};

// The token of a host that has the key already. Throws std::runtime_error unless all answer: a new
// token might differ from a silent host's, and no second command could give it a generated key.
std::optional<held::Token> token_in_use(const std::string& name, const KeyHosts& hosts) try {
  std::optional<held::Token> token;
  for_each_host(hosts, [&](const KeyHost& host) {
    const Record reply = host.send(command_for("describe").add("name", name));
    if (!token && !reply.has("error")) token = held::Reference::described_by(reply).token();
  });
  return token;
} catch (const std::runtime_error&) {
  throw std::runtime_error{"nothing was stored, as every host must answer for a new reference"};
}

// The reference is written as soon as one daemon has stored the key, and never before. All the
// daemons must then agree on the token, so that one reference serves for any of them.
void store(const support::Key& key, const KeyOptions& options, const KeyHosts& hosts) {
  held::Token token{};
  support::require(RAND_priv_bytes(token.data(), token.size()) == 1, "cannot draw a token");
  const std::string name =
      held::to_hex(held::Reference{held::encode_public_key(key.get()), token}.name());
  ReferenceFile file{options.out, name};
  if (file.earlier()) {
    token = file.earlier()->token();
  } else if (hosts.size() > 1) {
    token = token_in_use(name, hosts).value_or(token);
  }

  bool is_written = false;
  const auto store_on = [&](const KeyHost& host) {
    Record command = command_for("import");
    command.add("token", held::to_hex(token));
    command.add("label",
                options.label.empty() ? fs::path{options.out}.filename().string() : options.label);
    add_access_list(command, options);
    command.private_key = held::encode_private_key(key.get());
    const held::Reference reference = held::Reference::described_by(host.ask(command));
    if (is_written && reference.token() != token) {
      throw std::runtime_error{
          "it has this key with another token, which only `gbp key reference` from there gives"};
    }
    token = reference.token();
    if (is_written) return;
    file.write(reference);
    is_written = true;
    std::cout << name << '\n';
  };
  for_each_host(hosts, store_on);
}

void write_reference_again(const KeyOptions& options, const KeyHost& host) {
  const Record reply = host.ask(command_for("describe").add("name", name_in(options.subject)));
  ReferenceFile{options.out, reply.at("name")}.write(held::Reference::described_by(reply));
}

std::string access_list_of(const Record& key) {
  std::string text = key.has("user") || key.has("group") ? "" : "local:any";
  for (const char* kind : {"user", "group", "remote"}) {
    for (const std::string& name : key.all(kind)) {
      text.append(text.empty() ? "" : ",").append(kind).append(":").append(name);
    }
  }
  return text;
}

void list(const KeyHost& host) {
  const Record reply = host.ask(command_for("list"));
  const auto row = [](auto cell) {
    std::cout << std::left << std::setw(64) << cell("name") << "  " << std::setw(9) << cell("type")
              << "  " << std::setw(7) << cell("state") << std::right << std::setw(12)
              << cell("signatures") << std::setw(10) << cell("refusals") << "  " << std::left
              << std::setw(16) << cell("for") << "  " << cell("label") << '\n';
  };
  if (!host.name().empty()) std::cout << host.name() << ":\n";
  row([](const char* heading) { return heading; });
  for (Record& key : reply.split_at("name")) {
    key.add("for", access_list_of(key));
    row([&](const char* field) { return key.at(field); });
  }
}

void change(const KeyOptions& options, const KeyHost& host) {
  Record command = command_for(options.action).add("name", name_in(options.subject));
  add_access_list(command, options);
  if (options.anyone) command.add("anyone", "yes");
  if (options.now) command.add("now", "yes");
  const auto limit = std::chrono::steady_clock::now() + time_to_fall_idle;
  Record reply;
  while ((reply = host.ask(command)).has("in-use")) {
    if (std::chrono::steady_clock::now() > limit) {
      throw std::runtime_error{
          "this key is still signing, so it was not retired; move its servers to another key, or "
          "give --now"};
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{200});
  }
  if (options.action == "allow") std::cout << "It is now for " << access_list_of(reply) << '\n';
}

}  // namespace

const std::vector<std::string>& key_types() {
  static const std::vector<std::string> types{"P-256",     "P-384",    "P-521",   "RSA-2048",
                                              "RSA-3072",  "RSA-4096", "ED25519", "ML-DSA-44",
                                              "ML-DSA-65", "ML-DSA-87"};
  return types;
}

int key(const KeyOptions& options) {
  ::prctl(PR_SET_DUMPABLE, 0UL);  // a private key may pass through this process
  const KeyHosts hosts = key_hosts(options.socket, options.hosts);
  if (options.action == "relay") {
    relay(hosts.front());
  } else if (options.action == "generate") {
    store(generate_key(options.type), options, hosts);
  } else if (options.action == "import") {
    const held::SecretText contents = held::read_file(options.subject);
    store(decode_key(contents, options), with_stored_clients(options, contents), hosts);
  } else if (options.action == "reference") {
    if (hosts.size() > 1) throw std::runtime_error{"a reference comes from one host, so name one"};
    write_reference_again(options, hosts.front());
  } else if (options.action == "list") {
    for_each_host(hosts, &list);
  } else {
    for_each_host(hosts, [&](const KeyHost& host) { change(options, host); });
  }
  return 0;
}

}  // namespace gbp::cli
