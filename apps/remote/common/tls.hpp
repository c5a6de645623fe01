// Mutual TLS from files, which gRPC reads again every second.
#pragma once

#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>

#include <memory>
#include <string>

namespace gbp::remote {

// All are in PEM.
struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string authority;  // those who may issue the other side's certificates
};

// Each throws std::runtime_error if the files cannot work now. gRPC alone would start with such
// files, and then fail every handshake.
std::shared_ptr<grpc::ServerCredentials> server_credentials(const TlsFiles& files);
std::shared_ptr<grpc::ChannelCredentials> channel_credentials(const TlsFiles& files);

}  // namespace gbp::remote
