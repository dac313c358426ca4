from hebbjax.benchmark import comparison


def test_the_benchmark_times_training_and_predicting(monkeypatch):
    monkeypatch.setattr(comparison, "_RUNS", 1)
    monkeypatch.setattr(comparison, "_SECONDS_PER_RUN", 0.001)
    monkeypatch.setattr(comparison.jax, "clear_caches", lambda: None)
    result = comparison.run_benchmark(["win", "predict_win"], with_torch=False)
    assert [row["workload"] for row in result["results"]] == ["win", "predict_win"]
