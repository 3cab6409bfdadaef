from prometheus_client import REGISTRY

from sidewatch.agents.runtime.health import Health
from sidewatch.agents.runtime.judging import log_judging, report_judging
from sidewatch.buckets import DAY, HOUR
from tests.alerts.scene import Scene


def test_health_and_a_metric_say_why_a_live_dataset_is_not_judged(tmp_path, caplog):
    def causes():
        report_judging(scene.store, health, scene.now)
        return [
            cause
            for cause in ("starting", "restarted", "outage", "behind")
            if REGISTRY.get_sample_value(
                "sidewatch_not_judging", {"dataset": "live", "cause": cause}
            )
        ]

    health = Health()
    with Scene(str(tmp_path / "store.db")) as scene:
        scene.wait(HOUR)
        assert (causes(), health.problems()) == (["starting"], {})
        assert "Cannot judge" in health.notes["judging live"]
        caplog.clear()
        log_judging(scene.store)
        assert [record.cause for record in caplog.records] == [health.notes["judging live"]]

        scene.wait(2 * DAY)
        assert (causes(), health.problems(), health.notes) == ([], {}, {})

        scene.pass_time(HOUR)
        assert causes() == ["behind"]
        assert "has stopped" in health.problems()["judging live"]

        for days, is_a_fault in ((1, True), (7, False)):
            scene.pass_time(days * DAY, observed=False)
            scene.tick()
            assert (causes(), bool(health.problems())) == (["outage"], is_a_fault)
