# The HTTP server of gbpd and gbp-gateway. Not installed.
add_library(gbp_metrics_server STATIC metrics_server.cpp)
target_include_directories(gbp_metrics_server PUBLIC .)
target_link_libraries(gbp_metrics_server PUBLIC gbp)
target_compile_options(gbp_metrics_server PRIVATE -O1)  # Beast takes long to optimise
