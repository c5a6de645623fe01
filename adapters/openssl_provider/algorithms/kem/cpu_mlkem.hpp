// ML-KEM's CPU path.
#pragma once

#include <memory>

#include "algorithms/kem/kem_schemes.hpp"
#include "glue/octet_parameters.hpp"

namespace gbp::provider {

// One key, with its matrix expanded. It starts blank, and one of the first three members fills it;
// after that threads may share it. Each span has the size that the parameter set gives. Failures
// that no input causes are exceptions.
class CpuMlKem {
 public:
  CpuMlKem() = default;
  CpuMlKem(const CpuMlKem&) = delete;
  CpuMlKem& operator=(const CpuMlKem&) = delete;
  virtual ~CpuMlKem() = default;

  virtual void generate(ByteView seed) = 0;
  // False if the key fails its check in FIPS 203, section 7.
  [[nodiscard]] virtual bool import_public(ByteView key) = 0;
  // The same, or if it cannot decapsulate what its own public key encapsulates.
  [[nodiscard]] virtual bool import_expanded(ByteView key) = 0;

  virtual void write_public(MutableBytes key) const = 0;
  virtual void encapsulate(const mlkem::Randomness& message, MutableBytes ciphertext,
                           MutableBytes secret) const = 0;

  // The default provider's key, or null if gbp's own code computes.
  [[nodiscard]] virtual void* default_key() const noexcept { return nullptr; }

  // These require a private key.
  virtual void write_expanded(MutableBytes key) const = 0;
  virtual void decapsulate(ByteView ciphertext, MutableBytes secret) const = 0;
};

// The default provider's code, given its functions and its context.
std::unique_ptr<CpuMlKem> make_default_mlkem(const KemTables& defaults, void* context);

// gbp's own, for an OpenSSL that has none.
std::unique_ptr<CpuMlKem> make_own_mlkem(int set);

}  // namespace gbp::provider
