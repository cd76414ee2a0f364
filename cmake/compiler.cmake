option(WATTFLOW_SANITIZE "Build with ASan and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 WATTFLOW_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR}/src)
# No fused multiply-add and a signed char, so that x86-64 and Arm round a forecast and read a byte alike.
add_compile_options(-ffp-contract=off -fsigned-char)
add_compile_options(-fno-math-errno -fno-semantic-interposition -fstack-protector-strong)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2 -Wvla -Wundef -Wwrite-strings
                    -Wstrict-prototypes -Wmissing-prototypes)
# Warnings are errors with the compilers that CI uses. What a newer one has learnt must not stop a user's build.
if("${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}" MATCHES "^(GNU 12|Clang 14)\\.")
  add_compile_options(-Werror)
endif()
add_link_options(-Wl,--as-needed)

if(WATTFLOW_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

option(WATTFLOW_SANITIZE_THREADS "Build with TSan" OFF)
if(WATTFLOW_SANITIZE_THREADS)
  add_compile_options(-O1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()

option(WATTFLOW_FUZZ "Instrument for libFuzzer, which needs clang" OFF)
if(WATTFLOW_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -w)
endif()
