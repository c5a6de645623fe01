# Defines gbp::gbp, and gbp::cuda, gbp::hip, gbp::multibuffer and gbp::openssl if they were built.
# None needs a vendor's headers.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(Boost 1.74 CONFIG)
include("${CMAKE_CURRENT_LIST_DIR}/gbp-targets.cmake")

foreach(component IN LISTS gbp_FIND_COMPONENTS)
  if(gbp_FIND_REQUIRED_${component} AND NOT TARGET gbp::${component})
    set(gbp_FOUND FALSE)
    set(gbp_NOT_FOUND_MESSAGE "This installation of gbp was built without ${component}.")
  endif()
endforeach()
