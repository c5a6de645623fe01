// What the copies of a key share: OpenSSL's object, and what gbp has found out about it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "decode.hpp"
#include "gbp/detail/os/process.hpp"
#include "gbp/ops/sha.hpp"
#include "held/reference.hpp"

namespace gbp::openssl::detail {

// The kinds of key that gbp has kernels for. schemes.hpp has a struct for each, in this order.
enum class Scheme : std::uint8_t {
  p256,
  p384,
  ed25519,
  rsa2048,
  rsa3072,
  rsa4096,
  mldsa44,
  mldsa65,
  mldsa87,
  none,
  // A key that gbpd holds, by the room that its signatures need.
  held_short,
  held_long
};

class KeyState {
 public:
  // Throws KeyError, whose message begins with `source`, unless the key can sign or verify.
  // With a reference, `key` is only the public half.
  KeyState(support::Key key, Part part, const std::string& source,
           std::optional<held::Reference> reference = {});
  KeyState(const KeyState&) = delete;
  KeyState& operator=(const KeyState&) = delete;
  ~KeyState() { delete prepared_.load(); }

  [[nodiscard]] Scheme scheme() const noexcept { return scheme_.load(std::memory_order_relaxed); }

  // The key in gbp's form, which make(handle) gives as a Result<T> on first use. Null if gbp
  // refuses it, as for an RSA key of three primes. The key is then left to OpenSSL from now on.
  template <class T>
  const T* prepared(auto make) const {
    const auto& box = static_cast<const Box<T>&>(gbp::detail::publish_once(prepared_, [&] {
      return std::unique_ptr<AnyBox>{std::make_unique<Box<T>>(make(handle.get()))};
    }));
    if (box.key) return &*box.key;
    scheme_ = Scheme::none;
    return nullptr;
  }

  // Sets up a context to sign or to verify with `handle`. A null hash means the key's own.
  [[nodiscard]] bool begin(EVP_MD_CTX* context, const char* hash, EVP_PKEY_CTX** operation) const;

  // A context that is set up for the default parameters. Copying it is quicker than begin().
  [[nodiscard]] const EVP_MD_CTX* usual_context() const noexcept { return usual_context_.get(); }

  const support::Key handle;
  const Part part;
  const std::optional<held::Reference> reference;  // if gbpd holds the private half
  const std::string type;
  const std::size_t ecdsa_size;  // of r or s; zero unless it is an EC key
  const std::size_t rsa_size;    // of a signature; zero unless it is an RSA key
  // The hash by default. It is empty if the type of key has its own, or none.
  const std::optional<sha::Hash> usual_hash;

 private:
  struct AnyBox {
    AnyBox() = default;
    AnyBox(const AnyBox&) = delete;
    AnyBox& operator=(const AnyBox&) = delete;
    virtual ~AnyBox() = default;
  };
  template <class T>
  struct Box final : AnyBox {
    explicit Box(Result<T>&& made) : key{std::move(made)} {}
    const Result<T> key;
  };

  mutable std::atomic<Scheme> scheme_;
  mutable std::atomic<AnyBox*> prepared_{nullptr};
  const support::DigestContext usual_context_{EVP_MD_CTX_new()};
};

// OpenSSL's name for the hash, or one that it does not know if the value names none.
const char* name_of(sha::Hash hash) noexcept;

}  // namespace gbp::openssl::detail
