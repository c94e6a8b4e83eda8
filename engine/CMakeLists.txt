file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(cairn STATIC ${sources})
add_library(cairn::cairn ALIAS cairn)
cairn_own_code(cairn)
set_target_properties(cairn PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(cairn PRIVATE -fno-semantic-interposition)
target_include_directories(cairn PUBLIC include PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(cairn PUBLIC cairn_formats Threads::Threads
                      PRIVATE PkgConfig::RocksDB PkgConfig::xxHash fmt::fmt spdlog::spdlog)
