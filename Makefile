BIN := .venv/bin

.DEFAULT_GOAL := help
.PHONY: help setup demo test lint chaos bench screenshots check-wheel constraints

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1 /p' Makefile | while read -r name text; do \
		printf 'make %-12s %s\n' "$$name" "$$text"; done

setup: ## make .venv, and find or install PostgreSQL and Redis
	@scripts/setup

demo: setup ## send a sample campaign to the sandbox, and leave the console running
	@exec $(BIN)/pregon demo $(ARGS)

test: setup ## run the linter, the type checker, the import rules and every test
	@$(BIN)/python scripts/require_test_programs.py
	@scripts/test $(ARGS)

lint: setup ## run the linter, the type checker and the import rules
	@scripts/lint

chaos: setup ## send through injected faults, and check that each message arrived once
	@exec $(BIN)/python -m benchmarks.chaos $(ARGS)

bench: setup ## measure speed and memory against their targets
	@exec $(BIN)/python -m benchmarks $(ARGS)

screenshots: setup ## retake the README's pictures; with ARGS="--all FOLDER", every main page
	@exec $(BIN)/python -m scripts.screenshots $(ARGS)

check-wheel: setup ## install from a wheel and from git, outside the checkout, and run the demo
	@scripts/check-wheel

constraints: setup ## pin the newest versions that pyproject.toml allows
	@scripts/constraints
