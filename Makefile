LINT_VERSION := v2.15.0
LINT := $(HOME)/.cache/thrum-tools/golangci-lint-$(LINT_VERSION)/golangci-lint
NFPM_VERSION := v2.48.0
NFPM := $(HOME)/.cache/thrum-tools/nfpm-$(NFPM_VERSION)/nfpm
CHECKERS := $(HOME)/.cache/thrum-tools/checkers
VERSION ?= $(shell sed -n 's/^## //p' CHANGELOG.md | head -1)
ARCHS ?= amd64 arm64
HADOOP ?= 3.4.3
HADOOPS := 3.3.6 3.4.3 3.5.0
FUZZTIME ?= 1m
BENCH ?= .
FRONT := dashboards/plugin
PLUGIN := thrum-yarn-datasource
LAB_PLANS := ReplayPredicts|PlansAreAccepted|LintCalls
LAB := go run ./test/lab/cmd/lab

.PHONY: build dist test-install faults soak plugin frontend check lint test test-browser test-timescale lab-up lab-jobs lab-down lab-test-short lab-test lab-advice lab-plans bench-logs fixtures fuzz bench

build:
	CGO_ENABLED=0 go build -o bin/thrum ./cmd/thrum

$(FRONT)/node_modules: $(FRONT)/package-lock.json
	cd $(FRONT) && npm ci --no-audit --no-fund --loglevel=error
	touch $@

frontend: $(FRONT)/node_modules
	cd $(FRONT) && npm run -s build

plugin: frontend
	rm -rf bin/$(PLUGIN) bin/$(PLUGIN).zip
	mkdir -p bin && cp -r $(FRONT)/dist bin/$(PLUGIN)
	for arch in $(ARCHS); do CGO_ENABLED=0 GOOS=linux GOARCH=$$arch go build -ldflags '-s -w' \
		-o bin/$(PLUGIN)/gpx_thrum_linux_$$arch ./cmd/thrum-datasource || exit; done
	cd bin && zip -qr $(PLUGIN).zip $(PLUGIN)

$(NFPM):
	GOBIN=$(dir $@) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

dist: $(NFPM)
	deploy/package/dist.sh $(VERSION) $(NFPM) $(ARCHS)

# Debian's Prometheus is only unpacked, as installing it would start a server.
$(CHECKERS):
	micromamba create -y -q -p $@ -c conda-forge docker-compose
	cd $@ && apt-get download -qq prometheus && dpkg-deb -x prometheus_*.deb debian && cp debian/usr/bin/promtool bin

test-install: dist $(CHECKERS)
	test/install.sh $(CHECKERS)/bin

# What CI runs.
check: lint test test-browser test-timescale lab-test-short

$(LINT):
	GOBIN=$(dir $@) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

lint: $(LINT) $(FRONT)/node_modules
	go mod tidy -diff
	go vet -tags lab,browser ./...
	$(LINT) run
	cd $(FRONT) && npm run -s check

# Two long searches take minutes under the race detector, and the planner's other tests run the same code.
test:
	go test -race -skip 'PlansKeepToTheirBounds|PlannerFindsTheUserLimitInThePublic' ./...
	go test ./analyzer/plan

test-browser: frontend
	cd $(FRONT) && npm run -s build:host
	go test -tags browser -count=1 -run Browser ./test/grafana ./test/web

test-timescale:
	test/timescale.sh go test -count=1 ./store
	test/timescale.sh go test -count=1 -run Backup ./test/e2e

lab-up:
	$(LAB) -hadoop $(HADOOP) up

lab-jobs:
	$(LAB) jobs

lab-down:
	$(LAB) down

lab-test-short:
	HADOOP=$(HADOOP) go test -tags lab -count=1 -v -timeout 20m -run 'Twins|Kerberos' ./test/lab

lab-test:
	for version in $(HADOOPS); do HADOOP=$$version go test -tags lab -count=1 -v -timeout 40m -skip 'AdviceIsSafe|$(LAB_PLANS)' ./test/lab || exit; done

lab-advice:
	HADOOP=$(HADOOP) go test -tags lab -count=1 -v -timeout 90m -run AdviceIsSafe ./test/lab

lab-plans:
	HADOOP=$(HADOOP) go test -tags lab -count=1 -v -timeout 60m -run '$(LAB_PLANS)' ./test/lab

bench-logs:
	go test -tags lab -run '^$$' -bench . -benchtime 1x -timeout 30m ./test/lab

fixtures:
	for version in $(HADOOPS); do for scheduler in capacity fair fifo; do \
		$(LAB) -hadoop $$version -scheduler $$scheduler record test/fixtures || exit; done; done
	$(LAB) -tez record test/fixtures

faults:
	THRUM_TEST_FAULTS=220 THRUM_TEST_KILLS=200 THRUM_TEST_SEED=$$(date +%s) go test -count=1 -v -timeout 60m -run 'Faults|Killing' ./test/e2e

soak:
	THRUM_TEST_SOAK=30m go test -count=1 -v -timeout 40m -run Soak ./test/e2e

fuzz:
	for package in $$(go list ./...); do for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) $$package || exit; done; done

# The database gets a quarter of a 16 GB machine, as it would in production.
bench:
	THRUM_TIMESCALE_OPTIONS='-c shared_buffers=4GB -c effective_cache_size=12GB -c maintenance_work_mem=2GB -c max_wal_size=8GB -c random_page_cost=1.1' \
		test/timescale.sh go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 3h ./test/bench
