#include <gbp/once.hpp>

#include <type_traits>
#include <utility>

#include "check.hpp"

namespace {

struct Nonce {
  int value;
};

static_assert(!std::is_copy_constructible_v<gbp::Once<Nonce>>);

}  // namespace

int main() {
  Nonce source{7};
  gbp::Once first{source};
  CHECK(first && first->value == 7 && source.value == 0);

  gbp::Once<Nonce> second;
  CHECK(!second);
  second = std::move(first);
  CHECK(!first && first->value == 0);  // NOLINT(bugprone-use-after-move): it is empty, and wiped
  const gbp::Once<Nonce> third{std::move(second)};
  CHECK((*third).value == 7);
  return 0;
}
