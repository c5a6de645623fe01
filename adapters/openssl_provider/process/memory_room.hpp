// Whether the program has memory to spare for what offloading takes.
#pragma once

namespace gbp::provider {

// False if the calling thread is near the end of its stack. A request and its wiping take more of
// that than OpenSSL's own code does.
bool has_stack_for_a_request() noexcept;

// False if the process may map or lock so little that the stacks and heaps of gbp's threads could
// leave the program short.
bool has_memory_for_threads() noexcept;

}  // namespace gbp::provider
