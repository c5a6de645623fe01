// All that the programs share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#define CHECK(...) check(static_cast<bool>(__VA_ARGS__), __FILE__, __LINE__, #__VA_ARGS__)

inline void check(bool holds, const char* file, int line, const char* claim) {
  if (holds) return;
  static_cast<void>(std::fprintf(stderr, "%s:%d: not true: %s\n", file, line, claim));
  std::_Exit(1);
}

// Gives the exit status of a test that lacks its device.
inline int skipped(std::string_view why) {
  std::printf("skipped: %.*s\n", static_cast<int>(why.size()), why.data());
  return 77;
}

template <class Exception>
bool throws(auto action) {
  try {
    action();
  } catch (const Exception&) {
    return true;
  }
  return false;
}

consteval bool count_from_zero(auto... enumerators) {
  int next = 0;
  return ((static_cast<int>(enumerators) == next++) && ...);
}

inline std::vector<std::uint8_t> ascii(std::string_view text) { return {text.begin(), text.end()}; }

inline std::vector<std::uint8_t> hex(std::string_view digits) {
  const auto value = [&](std::size_t i) {
    return std::string_view{"0123456789abcdef"}.find(digits[i]);
  };
  std::vector<std::uint8_t> bytes(digits.size() / 2);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<std::uint8_t>(16 * value(2 * i) + value(2 * i + 1));
  }
  return bytes;
}

// The same as an array, with zeros after them if they are too few.
template <class Array>
Array hex(std::string_view digits) {
  Array array{};
  std::size_t next = 0;
  for (const std::uint8_t byte : hex(digits)) array.at(next++) = byte;
  return array;
}

bool starts_with(const auto& bytes, std::string_view digits) {
  const std::size_t size = digits.size() / 2;
  return bytes.size() >= size && std::vector(bytes.data(), bytes.data() + size) == hex(digits);
}

bool spells(const auto& bytes, std::string_view digits) {
  return 2 * bytes.size() == digits.size() && starts_with(bytes, digits);
}
