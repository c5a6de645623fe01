#pragma once

#include <openssl/core.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace gbp::provider {

// One step of TLS 1.3's key schedule (RFC 8446, section 7.1) in the shape that libssl asks for:
// with SHA-256 or SHA-384, short inputs, and one block of output. It allocates nothing.
class KeyScheduleStep {
 public:
  // Copies the parameters. Returns false if they, or the size of the output, have another shape.
  [[nodiscard]] bool read(const OSSL_PARAM* parameters, std::size_t output_size) noexcept;

  // These require that read() returned true.
  void derive(std::span<std::uint8_t> output) const noexcept;
  [[nodiscard]] std::array<OSSL_PARAM, 8> parameters() noexcept;

 private:
  struct Field {
    std::array<std::uint8_t, 96> bytes;  // The longest input is SecP384r1MLKEM1024's 80 bytes.
    std::size_t size;

    [[nodiscard]] std::span<const std::uint8_t> view() const noexcept {
      return {bytes.data(), size};
    }
  };
  struct Named {
    const char* name;
    Field KeyScheduleStep::* field;
  };
  static const std::array<Named, 5> fields;

  [[nodiscard]] bool take(const OSSL_PARAM& parameter) noexcept;
  template <class Sha>
  void derive_with(std::span<std::uint8_t> output) const noexcept;

  int mode_;
  std::size_t digest_size_;
  Field key_, salt_, prefix_, label_, data_;
};

}  // namespace gbp::provider
