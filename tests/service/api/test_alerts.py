"""The shipped alert rules are valid, name metrics that exist, and fire on a real scrape."""

import json
import re
import subprocess
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from harness.servers import eventually

RULES = Path(__file__).parents[3] / "deploy" / "alerts.yml"


def promtool(*arguments):
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_stopped_model_raises_its_alert(server, tmp_path):
    promtool("check", "rules", RULES)
    outcomes = {"sale": {}, "cost": {"worth": 0, "budget": {"per_decision": 1}}}
    holdout = {"share": 0.5, "stop_if_worse": ["sale"]}
    name = server.create(outcomes=outcomes, holdout=holdout, max_share={"b": 0.5})
    items = [{"actions": ["a", "b"], "subject": number} for number in range(600)]
    answers = server.post("/predict/batch", model=name, items=items)["items"]
    rewards = [
        {
            "event_id": each["event_id"],
            "outcomes": {"sale": int(n % 2 < (each["group"] != "model")), "cost": 1},
        }
        for n, each in enumerate(answers)
    ]
    server.post("/reward/batch", model=name, items=rewards)

    def scrape():
        families = text_string_to_metric_families(server.http.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return any(each.name == "regretless_stopped" and each.value for each in samples) and samples

    samples = eventually(scrape)
    assert set(re.findall(r"regretless_\w+", RULES.read_text())) <= {each.name for each in samples}
    assert any(each.name == "regretless_lift" and each.value < 0 for each in samples)
    series = [
        {
            "series": each.name + "{%s}" % ",".join(f'{k}="{v}"' for k, v in each.labels.items()),  # noqa: UP031
            "values": f"{each.value}+0x20",
        }
        for each in samples
        if each.labels.get("model") == name
    ]
    summary = f"{name} did worse than its holdout. Everyone gets the baseline."
    stopped = {"exp_labels": {"model": name, "severity": "critical"}}
    expected = {
        "RegretlessModelStopped": [stopped | {"exp_annotations": {"summary": summary}}],
        "RegretlessLearningLags": [],
        "RegretlessHint": [],
    }
    alerts = [{"eval_time": "15m", "alertname": k, "exp_alerts": v} for k, v in expected.items()]
    tests = [{"interval": "1m", "input_series": series, "alert_rule_test": alerts}]
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    promtool("test", "rules", tmp_path / "test.yml")
