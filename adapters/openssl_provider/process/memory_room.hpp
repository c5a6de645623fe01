// Checks whether the program has memory to spare for offloading.
#pragma once

namespace gbp::provider {

// Returns false if the calling thread is near the end of its stack. Offloading a request, and
// wiping the stack after it, takes more than OpenSSL's own code does.
bool has_stack_for_a_request() noexcept;

// Returns false if the process may map or lock so little memory that the stacks and heaps of gbp's
// threads could leave the program short.
bool has_memory_for_threads() noexcept;

}  // namespace gbp::provider
