# Every component, after those that it uses. docs/architecture.md says what each is for.
pkg_check_modules(CAPSTONE REQUIRED capstone)
pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)
pkg_check_modules(JSON_C REQUIRED IMPORTED_TARGET json-c)
pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET libbpf)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(LIBTRACEEVENT REQUIRED IMPORTED_TARGET libtraceevent)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
find_library(LIBIBERTY iberty REQUIRED)
find_path(LIBIBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty REQUIRED)
find_package(Threads REQUIRED)

component(base LINKS PkgConfig::EXPAT PkgConfig::JSON_C Threads::Threads m)
# libiberty has an xmalloc too. Programs list base first and want it from the start, to get ours.
target_link_options(base INTERFACE LINKER:--undefined=xmalloc)
component(arch USES base)
# Capstone is loaded only when it is needed.
target_include_directories(arch SYSTEM PRIVATE ${CAPSTONE_INCLUDE_DIRS})
component(ctf USES arch)
component(symbols USES arch LINKS PkgConfig::LIBBPF PkgConfig::LIBDW ${LIBIBERTY})

# What runs inside programs links libc alone, so it compiles its own copies of the files it shares.
component(inprocess/ring USES arch)
component(inprocess/filter USES base)
component(inprocess/tracer USES inprocess/ring inprocess/filter OWN_BUILD)
set(preload_dir ${CMAKE_INSTALL_LIBDIR}/tracelight/preload)
component(inprocess/preload USES inprocess/tracer OWN_BUILD
          HEADERS symbols/frame.h trace/instruments/lock_kind.h)

# Recording and analysis meet only here, in a trace's folder.
component(trace USES ctf inprocess/filter)
component(print USES trace)

component(record/bpfgen USES base LINKS PkgConfig::LIBBPF)
component(record/kernel USES trace inprocess/ring LINKS PkgConfig::LIBBPF PkgConfig::LIBTRACEEVENT)
component(record/stacks USES record/kernel symbols HEADERS record/collectors/host.h)
component(record/dlang USES record/bpfgen record/stacks print)
component(compat/dlight USES record/dlang)
component(record/collectors USES record/dlang compat/dlight)
component(record/recorder USES record/collectors)
component(record/sessions USES record/recorder)
component(record/remote USES record/sessions LINKS PkgConfig::ZSTD)

component(analysis/model USES symbols trace)
component(analysis/facts USES analysis/model)
component(analysis/reports USES analysis/facts print)
component(analysis/compare USES analysis/reports)
component(analysis/timeline USES analysis/facts)
component(analysis/why USES analysis/reports)
component(print/reports USES print analysis/compare analysis/why)

# These run for each event. Joining two copies into one makes a load wait for both stores before it,
# and for all earlier ones, which is slow while they go to memory that another core has.
foreach(name ctf analysis_model analysis_facts analysis_reports analysis_timeline)
  target_compile_options(${name} PRIVATE -fno-tree-slp-vectorize ${ARCH_FLAGS})
endforeach()

component(compat/lttng USES record/sessions)
component(compat/lttv USES print analysis/model)
component(web/projects USES record/remote)

# These need libraries that are slow to load, so only the second programs have them.
if(NOT TRACELIGHT_SMALL)
  pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.84)
  pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET libarchive)
  pkg_check_modules(LIBEDIT REQUIRED IMPORTED_TARGET libedit)
  pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET libzip)
  pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
  pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.38)
  find_package(ZLIB REQUIRED)

  component(analysis/sql USES analysis/reports print LINKS PkgConfig::SQLITE)
  component(analysis/fleet USES analysis/sql LINKS PkgConfig::CURL)
  component(analysis/parquet USES analysis/sql LINKS PkgConfig::ZSTD)
  component(analysis/export USES analysis/reports analysis/timeline print LINKS ZLIB::ZLIB)
  component(analysis/pack USES analysis/facts LINKS PkgConfig::LIBARCHIVE PkgConfig::ZSTD)
  component(web/experiments USES web/projects LINKS PkgConfig::LIBZIP)
  component(web USES web/experiments analysis/sql analysis/timeline print/reports
            LINKS page_files PkgConfig::MICROHTTPD)
endif()

set(libexec_dir ${CMAKE_INSTALL_LIBEXECDIR}/tracelight)
component(cli USES web/projects print/reports compat/lttng compat/lttv OWN_BUILD)
if(NOT TRACELIGHT_SMALL)
  component(cli/query USES cli analysis/parquet analysis/export OWN_BUILD
            HEADERS analysis/fleet/clickhouse.h analysis/fleet/schema.h)
  component(cli/full USES cli/query web analysis/fleet analysis/pack OWN_BUILD)
endif()
add_component_sources()
set_source_files_properties(symbols/demangle.c PROPERTIES
  COMPILE_OPTIONS -idirafter${LIBIBERTY_INCLUDE_DIR})

bpf_object(record/kernel/bpf/programs.bpf.c record/kernel/probes.c)
bpf_object(record/kernel/bpf/plain_programs.bpf.c record/kernel/probes.c)
bpf_object(record/dlang/bpf/runtime.bpf.c record/dlang/run/loader.c)

set(instruments_dir ${CMAKE_INSTALL_DATADIR}/tracelight/instruments)
install(DIRECTORY ${CMAKE_SOURCE_DIR}/instruments/ DESTINATION ${instruments_dir})
# So that the program finds them from the build tree too.
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/${CMAKE_INSTALL_DATADIR}/tracelight)
file(CREATE_LINK ${CMAKE_SOURCE_DIR}/instruments ${CMAKE_BINARY_DIR}/${instruments_dir} SYMBOLIC)

file(RELATIVE_PATH preload_from_bin /${CMAKE_INSTALL_BINDIR} /${preload_dir})
file(RELATIVE_PATH instruments_from_bin /${CMAKE_INSTALL_BINDIR} /${instruments_dir})
set_source_files_properties(record/collectors/installed.c PROPERTIES COMPILE_DEFINITIONS
  "PRELOAD_FROM_BIN=\"${preload_from_bin}\";INSTRUMENTS_FROM_BIN=\"${instruments_from_bin}\""
)
