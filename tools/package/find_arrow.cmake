# Defines the target cairn_arrow, for Arrow with its compute kernels and Parquet, if they are found:
# installed, or else in the pyarrow wheel that CAIRN_PYARROW_DIR names.
set(CAIRN_PYARROW_DIR "" CACHE PATH "The folder `pyarrow` of Apache's wheel, for lack of an installed Arrow")

find_package(ArrowCompute CONFIG QUIET)
find_package(Parquet CONFIG QUIET)
if(ArrowCompute_FOUND AND Parquet_FOUND)
  add_library(cairn_arrow INTERFACE IMPORTED GLOBAL)
  target_link_libraries(cairn_arrow INTERFACE ArrowCompute::arrow_compute_shared Parquet::parquet_shared)
elseif(EXISTS "${CAIRN_PYARROW_DIR}/include/arrow/compute/initialize.h")
  add_library(cairn_arrow INTERFACE IMPORTED GLOBAL)
  target_include_directories(cairn_arrow INTERFACE ${CAIRN_PYARROW_DIR}/include)
  foreach(name IN ITEMS parquet arrow_compute arrow)
    file(GLOB library ${CAIRN_PYARROW_DIR}/lib${name}.so.*)
    target_link_libraries(cairn_arrow INTERFACE ${library})
  endforeach()
endif()
