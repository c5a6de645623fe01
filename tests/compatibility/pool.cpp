#include <gbp/pool.hpp>

#include <optional>

#include "check.hpp"

int main() {
  using Pool = gbp::Pool<int>;
  Pool pool{2};
  const std::optional<Pool::Id> first = pool.acquire();
  const std::optional<Pool::Id> second = pool.acquire();
  CHECK(first && second && *first != *second && !pool.acquire());
  CHECK(pool.size() >= 2 && pool.size() <= Pool::chunk_size);

  int* const object = pool.find(*first);
  CHECK(object != nullptr && *object == 0 && object != pool.find(*second));
  CHECK(pool.release(*first));
  CHECK(pool.find(*first) == nullptr && !pool.release(*first));

  const Pool::Id again = *pool.acquire();
  CHECK(pool.find(again) == object && again != *first);
  CHECK(pool.find(Pool::Id{}) == nullptr);
  return 0;
}
