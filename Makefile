# docs/testing.md describes each target.

# The packages that have a test with the given build tag.
tagged = $(sort $(dir $(shell grep -rl --include='*_test.go' '^//go:build $(1)' .)))

# Real tests mostly wait, so many more of them than there are cores run at once.
REAL_FLAGS ?= -count=1 -parallel 8 -timeout 15m
REAL_PACKAGES ?= $(call tagged,real)

export SLUICE_TEST_BINARY ?= $(CURDIR)/bin/sluice

.PHONY: sluice test test-race test-real test-browser lint soak soak-rules soak-poll sabotage bench bench-poll

sluice:
	go build -buildvcs=false -o bin/sluice ./cmd/sluice

test: sluice
	go test ./...

test-race: sluice
	go test -race ./...

test-real: sluice
	go run ./tests/cmd/withservers go test -tags real $(REAL_FLAGS) $(REAL_PACKAGES)

test-browser: sluice
	go test -tags browser -count=1 $(or $(call tagged,browser),./tests/harness)

lint:
	go vet -tags real,browser ./...
	golangci-lint run ./...

# ARGS takes flags, and KAFKA_VERSION another release of Kafka.
soak: sluice
	go run ./tests/cmd/soak $(ARGS)

soak-rules: sluice
	go run ./tests/cmd/soak -owners -faults 40 -every 3s -records 1 -rate 200 $(ARGS)

soak-poll: sluice
	go run ./tests/cmd/withservers go test -tags real -count=1 ./tests/poll -run 'EveryCommittedRow|LongTransaction' -parallel 8 -timeout 30m -v -long

sabotage:
	for safeguard in commit fence order; do go run ./tests/cmd/soak -break $$safeguard -faults 12 -records 1 -rate 2000 $(ARGS) || exit; done
	for safeguard in isolation takeover; do go run ./tests/cmd/soak -break $$safeguard -faults 12 -every 3s -records 1 -rate 200 $(ARGS) || exit; done

bench: sluice
	go run ./tests/bench $(ARGS)

bench-poll: sluice
	go run ./tests/cmd/withservers -only kafka,mysql,postgresql go test -tags real ./tests/poll -run '^$$' -bench FirstLoad -benchtime 1x -timeout 30m $(ARGS)
