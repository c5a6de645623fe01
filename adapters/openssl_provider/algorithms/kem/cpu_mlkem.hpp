#pragma once

#include <memory>

#include "algorithms/kem/kem_schemes.hpp"
#include "glue/parameters.hpp"

namespace gbp::provider {

// One ML-KEM key in the form that the CPU computes with, which has its matrix expanded. It starts
// blank, and one of the first three members fills it; after that threads may share it. Each span
// has the size that the parameter set gives. A failure that no input causes is an exception.
class CpuMlKem {
 public:
  CpuMlKem() = default;
  CpuMlKem(const CpuMlKem&) = delete;
  CpuMlKem& operator=(const CpuMlKem&) = delete;
  virtual ~CpuMlKem() = default;

  virtual void generate(ByteView seed) = 0;
  // Returns false if the key fails its check in FIPS 203, section 7.
  [[nodiscard]] virtual bool import_public(ByteView key) = 0;
  // Also returns false if the key cannot decapsulate what its own public key encapsulates.
  [[nodiscard]] virtual bool import_expanded(ByteView key) = 0;

  virtual void write_public(MutableBytes key) const = 0;
  virtual void encapsulate(const mlkem::Randomness& message, MutableBytes ciphertext,
                           MutableBytes secret) const = 0;

  // Returns the default provider's key, or null if gbp's own code computes.
  [[nodiscard]] virtual void* default_key() const noexcept { return nullptr; }

  // These require a private key.
  virtual void write_expanded(MutableBytes key) const = 0;
  virtual void decapsulate(ByteView ciphertext, MutableBytes secret) const = 0;
};

// Makes a key that computes with the default provider's functions, which take `context`.
std::unique_ptr<CpuMlKem> make_default_mlkem(const KemTables& defaults, void* context);

// Makes a key that computes with gbp's own code, for an OpenSSL that has no ML-KEM.
std::unique_ptr<CpuMlKem> make_own_mlkem(int set);

}  // namespace gbp::provider
