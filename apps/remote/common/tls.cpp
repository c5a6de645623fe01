#include "common/tls.hpp"

#include <absl/synchronization/mutex.h>
#include <grpcpp/security/tls_credentials_options.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <stdexcept>

#include "gbp/detail/os/log.hpp"
#include "held/files.hpp"

namespace gbp::remote {
namespace {

namespace tls = grpc::experimental;

// Reads the first object of its kind, with one of OpenSSL's PEM_read_bio functions.
template <class T, auto Free>
support::Handle<T, Free> read_pem(const std::string& file, auto read, const char* kind) {
  const held::SecretText text = held::read_file(file);
  const support::Handle<BIO, BIO_free> input{
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size()))};
  const auto no_password = [](char*, int, int, void*) { return -1; };
  support::Handle<T, Free> object{read(input.get(), nullptr, no_password, nullptr)};
  ERR_clear_error();
  if (!object) throw std::runtime_error{file + " has no " + kind + " in PEM"};
  return object;
}

void check_files(const TlsFiles& files) {
  read_pem<X509, X509_free>(files.authority, &PEM_read_bio_X509, "certificate");
  const auto own = read_pem<X509, X509_free>(files.certificate, &PEM_read_bio_X509, "certificate");
  const auto key = read_pem<EVP_PKEY, EVP_PKEY_free>(files.key, &PEM_read_bio_PrivateKey,
                                                     "unencrypted private key");
  if (X509_check_private_key(own.get(), key.get()) != 1) {
    throw std::runtime_error{files.key + " is not the key of " + files.certificate};
  }
  // This is no reason to stop, as a renewed certificate is taken up as soon as it is written.
  if (X509_cmp_current_time(X509_get0_notAfter(own.get())) < 0) {
    detail::log_line(files.certificate, " has expired, so the other side will refuse it");
  }
}

// Debian builds Abseil with a debugging aid that aborts a process once two of its mutexes have been
// taken in both orders, even if nothing deadlocks. A server must not end for that. Each end makes
// its credentials before it otherwise uses gRPC, so this is called from there.
void turn_off_deadlock_detection() {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}

void watch_files(tls::TlsCredentialsOptions& options, const TlsFiles& files) {
  options.set_certificate_provider(std::make_shared<tls::FileWatcherCertificateProvider>(
      files.key, files.certificate, files.authority, 1));
  options.watch_identity_key_cert_pairs();
  options.watch_root_certs();
}

}  // namespace

std::shared_ptr<grpc::ServerCredentials> server_credentials(const TlsFiles& files) {
  turn_off_deadlock_detection();
  check_files(files);
  tls::TlsServerCredentialsOptions options{nullptr};
  watch_files(options, files);
  options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  return tls::TlsServerCredentials(options);
}

std::shared_ptr<grpc::ChannelCredentials> channel_credentials(const TlsFiles& files) {
  turn_off_deadlock_detection();
  check_files(files);
  tls::TlsChannelCredentialsOptions options;
  watch_files(options, files);
  return tls::TlsCredentials(options);
}

}  // namespace gbp::remote
