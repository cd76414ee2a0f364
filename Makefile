# CMake does the work; these are the commands that people type.
BUILD ?= build
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
SANITIZED = BUILD=build-sanitize CMAKE_FLAGS=-DWATTFLOW_SANITIZE=ON
MAKEFLAGS += --no-print-directory

.PHONY: all install deb dist arm demo demo-cluster test all-sanitized sanitize lint format accept bench clean

# A library that was missing last time is looked for again: `make test` installs some after `make demo` has built.
all:
	@test -f $(BUILD)/build.ninja && ! grep -q '_FOUND:INTERNAL=$$' $(BUILD)/CMakeCache.txt || \
	    cmake --log-level=WARNING -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)
	@cmake --build $(BUILD) -j $(JOBS) --target $(or $(TARGET),all)

install: all
	@umask 022 && DESTDIR="$(DESTDIR)" cmake --install $(BUILD) --prefix "$(PREFIX)"

deb:
	@scripts/install-packages build
	@$(MAKE) all
	@cd $(BUILD) && cpack

dist:
	@scripts/install-packages build dist
	@packaging/dist $(BUILD)-dist

# The whole program for 64-bit Arm, in $(BUILD)-arm.
arm:
	@scripts/install-packages build dist
	@test -f $(BUILD)-arm/build.ninja || scripts/arm-sysroot $(BUILD)-arm/sysroot
	@$(MAKE) all BUILD=$(BUILD)-arm \
	    CMAKE_FLAGS="--toolchain cmake/aarch64.cmake -DCMAKE_SYSROOT=$(abspath $(BUILD)-arm/sysroot)"

demo:
	@scripts/install-packages build demo
	@$(MAKE) all
	@rm -rf $(BUILD)/montage-demo
	@examples/montage/demo $(BUILD)/wattflow $(BUILD)/montage-demo

demo-cluster:
	@scripts/install-packages build demo cluster
	@$(MAKE) all
	@tests/testbeds/demo-cluster $(BUILD)/wattflow

test:
	@scripts/install-packages build demo cluster test
	@$(MAKE) all TARGET=everything
	@tests/testbeds/htcondor-pool install
	@ctest --test-dir $(BUILD) --output-on-failure --no-tests=error

all-sanitized:
	@$(MAKE) all TARGET=everything $(SANITIZED)

sanitize:
	@$(MAKE) test $(SANITIZED)

.PHONY: sanitize-threads
sanitize-threads:
	@scripts/install-packages build demo cluster test
	@$(MAKE) all TARGET=everything BUILD=build-threads CMAKE_FLAGS=-DWATTFLOW_SANITIZE_THREADS=ON
	@scripts/find-races build-threads/wattflow

lint:
	@scripts/install-packages build demo cluster test lint
	@$(MAKE) all TARGET=everything
	@scripts/lint $(BUILD)

format:
	@git ls-files -z --cached --others --exclude-standard '*.c' '*.h' | xargs -0 clang-format -i

# The slow checks, and the benchmarks beside their peers. ONLY=NAME picks those whose names start so.
accept bench:
	@scripts/install-packages build demo cluster test bench
	@$(MAKE) all TARGET=everything
	@scripts/run-each $(if $(filter accept,$@),tests/accept,bench) $(BUILD)/wattflow $(ONLY)

clean:
	rm -rf build build-*/
