file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(cairn_columnar STATIC ${sources})
add_library(cairn::columnar ALIAS cairn_columnar)
cairn_own_code(cairn_columnar)
target_precompile_headers(cairn_columnar PRIVATE <arrow/api.h> <arrow/compute/api.h> <filesystem>
                          <future> <fmt/format.h>)
set_target_properties(cairn_columnar PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(cairn_columnar PRIVATE -fno-semantic-interposition)
target_include_directories(cairn_columnar PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(cairn_columnar PUBLIC cairn::cairn cairn_arrow
                      PRIVATE PkgConfig::RdKafka PkgConfig::IsaL fmt::fmt)
