# Chooses the cards that nvcc compiles gbp's kernels for, when the user has not.
#
# Machine code for several generations is made from one PTX. That halves the time, and
# CMAKE_CUDA_ARCHITECTURES has no way to say so.
set(CMAKE_CUDA_ARCHITECTURES OFF)
set(gbp_gpu_codes "")

if(gbp_local_cards)
  execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --list-gpu-code OUTPUT_VARIABLE gbp_known_cards)
endif()
foreach(card IN LISTS gbp_local_cards)
  if(NOT gbp_known_cards MATCHES "sm_${card}\n")  # newer than nvcc, so it needs the PTX below
    set(gbp_gpu_codes "")
    break()
  elseif(card GREATER 100)  # see CudaWave
    list(APPEND gbp_gpu_codes "compute_${card}$<COMMA>code=sm_${card}")
  else()
    list(APPEND gbp_gpu_codes "compute_80$<COMMA>code=sm_${card}")
  endif()
endforeach()

if(gbp_gpu_codes)
  list(JOIN gbp_local_cards ", sm_" gbp_card_names)
  message(NOTICE "Building the CUDA kernels for this machine's sm_${gbp_card_names} alone; "
    "-DGBP_LOCAL_CARDS=OFF builds them for every card.")
  set(gbp_is_for_this_machine ON)
else()
  # Machine code for three generations, and PTX for newer cards.
  set(gbp_gpu_codes sm_80 sm_89 sm_90 compute_80)
  list(TRANSFORM gbp_gpu_codes PREPEND "compute_80$<COMMA>code=")
  set(gbp_default_architectures ON)
endif()
foreach(code IN LISTS gbp_gpu_codes)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-gencode=arch=${code}>")
endforeach()
