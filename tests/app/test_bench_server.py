def test_bench_runs_spt_serve_beside_both_baselines(cli):
    found = cli.json("bench", "server", "--seconds", 0.3, "--load-minutes", 0.01)
    latency, rate, memory = found["results"]
    rows = {(row["way"], row["clients"]): row for row in found["rows"]}
    assert (latency["ours"], latency["baseline"]) == (rows["spt serve", 1]["p50_ms"], rows["in process", 1]["p50_ms"])
    assert rate["speedup"] == rows["spt serve", 8]["chunks_per_s"] / rows["one at a time", 8]["chunks_per_s"]
    assert memory["ours"] > 100 and found["load"]["chunks"] >= found["load"]["connections"] >= 8
