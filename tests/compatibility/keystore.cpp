#include <gbp/keystore.hpp>

#include <array>

#include "check.hpp"

int main() {
  gbp::Keystore<int> store{3};
  if (store.capacity() == 0) return skipped("this kernel cannot wipe memory on fork");
  CHECK(store.capacity() == 3 && store.size() == 0);

  std::array secrets{5, 0, 6, 7};
  CHECK(store.put(secrets) == 3 && store.size() == 3);
  CHECK(secrets == std::array{0, 0, 0, 0});

  const gbp::Once<int> oldest = store.take();
  CHECK(oldest && *oldest == 5);
  const gbp::Once<int> zero = store.take();
  CHECK(zero && *zero == 0);
  CHECK(*store.take() == 6);
  CHECK(!store.take() && store.size() == 0);
  return 0;
}
