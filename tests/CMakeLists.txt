if(CAIRN_SANITIZE MATCHES fuzzer)
  add_executable(cairn_fuzz fuzz/libfuzzer.cc fuzz/targets.cc)
  target_include_directories(cairn_fuzz PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(cairn_fuzz PRIVATE cairn_formats fmt::fmt -fsanitize=fuzzer)
  return()
endif()

find_package(Catch2 REQUIRED)
include(Catch)

cairn_add_protos(cairn_test_proto support/sample.proto)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS fixtures/flink.tar.xz)
file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/flink.tar.xz
     DESTINATION ${PROJECT_BINARY_DIR}/fixtures)

add_library(cairn_test_job STATIC reliability/job.cc)
cairn_own_code(cairn_test_job)
target_include_directories(cairn_test_job PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(cairn_test_job PUBLIC cairn::cairn)
cairn_add_program(cairn_subject reliability/subject.cc)
target_link_libraries(cairn_subject PRIVATE cairn_test_job)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cc support/*.cc)
add_executable(cairn_tests ${sources} fuzz/targets.cc reliability/drill.cc)
cairn_own_code(cairn_tests)
# Optimising assertions takes longer than running them.
target_compile_options(cairn_tests PRIVATE -O0)
string(COMPARE NOTEQUAL "${CAIRN_SANITIZE}" "" sanitized)
target_compile_definitions(cairn_tests PRIVATE CAIRN_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           CAIRN_PROGRAM_DIR="$<TARGET_FILE_DIR:cairn_cli>"
                           $<$<BOOL:${sanitized}>:CAIRN_SANITIZED>)
target_link_libraries(cairn_tests PRIVATE cairn_test_job cairn_test_proto Catch2::Catch2WithMain
                      fmt::fmt nlohmann_json::nlohmann_json PkgConfig::RocksDB ${CMAKE_DL_LIBS})
target_precompile_headers(cairn_tests PRIVATE support/support.h)
add_dependencies(cairn_tests cairn_cli wordcount cairn-bench cairn_subject)

# Under ThreadSanitizer, only the tests of the background paths are worth their time.
set(selection ~[.])
if(CAIRN_SANITIZE STREQUAL thread)
  set(selection [threads])
endif()
catch_discover_tests(cairn_tests TEST_SPEC ${selection}
                     PROPERTIES TIMEOUT 900 SKIP_REGULAR_EXPRESSION "SKIPPED:")
catch_discover_tests(cairn_tests TEST_SPEC [random],[soak] TEST_PREFIX "soak: "
                     PROPERTIES TIMEOUT 0 LABELS soak)
catch_discover_tests(cairn_tests TEST_SPEC [interop] PROPERTIES TIMEOUT 1800 LABELS interop)
