# For GBP_LOCAL_CARDS: asks the driver which NVIDIA cards this machine has.
#
# Sets gbp_local_cards to their architectures, such as 90, or leaves it empty if the build should be
# for every card. Without a usable card it turns GBP_CUDA off, unless that has a value already. It
# caches nothing, so the next configuration of the same folder decides afresh.

execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
  RESULT_VARIABLE gbp_query_failed OUTPUT_VARIABLE gbp_local_cards ERROR_QUIET)
if(gbp_query_failed)
  set(gbp_local_cards "")
  if(EXISTS /dev/nvidiactl OR EXISTS /dev/dxg)
    return()  # a container or WSL may have a card without that command
  endif()
endif()

string(REPLACE . "" gbp_local_cards "${gbp_local_cards}")
string(REGEX MATCHALL "[0-9]+" gbp_local_cards "${gbp_local_cards}")
list(FILTER gbp_local_cards EXCLUDE REGEX "^[1-7].$")  # the kernels need sm_80 or later
list(REMOVE_DUPLICATES gbp_local_cards)

if(NOT gbp_local_cards AND NOT DEFINED GBP_CUDA)
  message(NOTICE "No usable NVIDIA card, so no CUDA kernels are built; -DGBP_CUDA=ON builds them.")
  set(GBP_CUDA OFF)
  set(gbp_is_for_this_machine ON)
endif()
