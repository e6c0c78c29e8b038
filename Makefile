SHELL := bash
OUT ?= runs/demo
SEED ?= 0

ACTIVATE := source scripts/activate.bash &&
DEMO = spt demo --out "$(OUT)" --seed $(SEED)
EPISODE = python -m spt_bringup sim task:=push_bowl checkpoint:="$(OUT)/spt" episodes:=1

.PHONY: setup lint test demo checkpoints

setup:
	@python3 scripts/set_up.py

lint: setup
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

# Tests that keep real time need the cores to themselves. The rest share them, with a thread each.
test: lint
	$(ACTIVATE) OMP_NUM_THREADS=1 pytest -m "not real_time" --numprocesses 2 --dist loadfile
	$(ACTIVATE) pytest -m real_time

# The second `spt demo` finds every stage done, and only prints the table and the report's path.
demo: setup
	$(ACTIVATE) $(DEMO)
	$(ACTIVATE) $(EPISODE) preference:=near
	$(ACTIVATE) $(EPISODE) preference:=far
	$(ACTIVATE) $(DEMO)

# Every commit of weights stays in the repository for good, so run this only when the model or the task has changed.
checkpoints: setup
	$(ACTIVATE) run=$$(mktemp -d) && spt demo --out "$$run/demo" --seed 11 && \
		spt reproduce transfer --task billiards --seed 2 --seeds 1 --out "$$run/strike" && \
		cp "$$run"/demo/spt/{checkpoint.json,*.safetensors} core/spt/checkpoints/push_bowl && \
		cp "$$run"/strike/billiards/seed-2/spt/{checkpoint.json,*.safetensors} core/spt/checkpoints/billiards && rm -r "$$run"
