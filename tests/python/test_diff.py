import copy
import json
import operator
import random
import re
import statistics

import pytest
from support import CPU, ONCE, PLANTED, TINY_BERT, planted_model


def summary(us, spread):
    return {"median": us, "q1": us - spread, "q3": us + spread, "noise": spread / us / 10}


def result(layers, spread=1, **changes):
    steps = [
        {"id": name, "work": "linear", "time_us": us, "spread_us": summary(us, spread)} for name, us in layers.items()
    ]
    point = {"model": "m", "dtype": "fp32", "batch": 1, "seq": 16}
    return point | {"latency_us": summary(sum(layers.values()), spread), "steps": steps} | changes


@pytest.fixture
def diff(floorline, tmp_path):
    def run(before, after, *options):
        for name, results in (("before", before), ("after", after)):
            document = {"schema": 1, "kind": "bench", "environment": {}, "results": results}
            (tmp_path / name).write_text(json.dumps(document))
        return floorline.attempt("diff", tmp_path / "before", tmp_path / "after", *options)

    return run


@pytest.mark.parametrize(
    ("us", "spread", "threshold", "verdict", "status"),
    [
        (1060, 1, "5", "slower", 1),
        (1060, 1, "6.5%", "within the threshold", 0),
        (1060, 40, "5", "within the noise", 0),
        (1003, 1, "0", "slower", 1),
        (500, 1, "5", "faster", 0),
    ],
)
def test_a_slow_down_must_pass_both_the_noise_and_the_threshold(diff, us, spread, threshold, verdict, status):
    done = diff([result({"a": 1000}, spread)], [result({"a": us}, spread)], "--threshold", threshold, "--json")
    assert (json.loads(done.stdout)["results"][0]["verdict"], done.returncode) == (verdict, status)


NOISES = {
    "had to wait for a processor": {"cpu_wait_share": 0.5},
    "has runs that vary widely": {"noisy": True},
    "was throttled": {"keeps_throttled_runs": True},
}


@pytest.mark.parametrize("cause", NOISES)
@pytest.mark.parametrize(
    ("noisy", "us", "verdict", "status"),
    [
        ("each result", 28_640, "cannot tell", 3),
        ("the second result", 1300, "cannot tell", 3),
        ("the second result", 1040, "within the threshold", 0),
        ("the first result", 1300, "cannot tell", 3),
        ("the first result", 1000, "cannot tell", 3),
        ("the first result", 500, "cannot tell", 3),
    ],
)
def test_noise_is_no_evidence_of_a_change_or_of_none(diff, cause, noisy, us, verdict, status):
    before = [result({"a": 1000}, **({} if "second" in noisy else NOISES[cause]))]
    after = [result({"a": us}, **({} if "first" in noisy else NOISES[cause]))]
    document = json.loads(diff(before, after, "--json").stdout)
    [point] = document["results"]
    assert (point["verdict"], point["layers"][0]["verdict"]) == (verdict, verdict)
    assert (document["is_slower"], document["cannot_tell"]) == (False, status == 3)
    done = diff(before, after)
    assert (done.returncode, "slower" in done.stdout.lower()) == (status, False)
    assert (f"cannot tell: {noisy} {cause}" in done.stdout) == ("quiet machine" in done.stderr) == (status == 3)


@pytest.mark.parametrize("rate", ["flops_per_second", "bytes_per_second"])
@pytest.mark.parametrize(
    ("speed", "us", "verdict"),
    [
        (1 / 1.3, 1300, "cannot tell"),
        (1 / 1.3, 1000, "within the noise"),
        (1 / 1.1, 1300, "slower"),
        (1.3, 1000, "cannot tell"),
        (1.3, 1300, "slower"),
        (1.3, 770, "within the noise"),
        (1.3, 500, "faster"),
        (1.1, 1000, "within the noise"),
    ],
)
def test_a_slow_spell_of_the_machine_is_not_the_programs(diff, rate, speed, us, verdict):
    usual = {"flops_per_second": 1e11, "bytes_per_second": 1e11}
    after = result({"a": us}, machine_speed=usual | {rate: speed * 1e11})
    [point] = json.loads(diff([result({"a": 1000}, machine_speed=usual)], [after], "--json").stdout)["results"]
    doubt = "the machine's own speed moved by 30% between them" if verdict == "cannot tell" else None
    assert (point["verdict"], point["doubt"]) == (verdict, doubt)


@pytest.mark.parametrize("command", [["profile"], ["bench"], ["compare", "--against", "floorline"]], ids=lambda c: c[0])
def test_a_result_has_the_machines_speed_and_not_the_gauges_memory(floorline, command):
    document = floorline.document(*command, TINY_BERT, *CPU, "--warmup", 0, "--runs", 5, "--tune", "off")
    [point] = document.get("results", [document])
    assert min(point["machine_speed"].values()) > 0
    assert point["environment"]["process_peak_bytes"] < 128 << 20


def test_few_or_scattered_runs_are_noisy_without_being_marked(diff):
    before, lone = [result({"a": 1000})], result({"a": 2000}, 0)
    lone["latency_us"]["count"] = 1
    assert "cannot tell: the second result has only 1 run" in diff(before, [lone]).stdout
    assert diff(before, [result({"a": 2000}, 200)]).returncode == 3


def test_layers_that_were_profiled_on_a_busy_machine_fail_nothing(diff):
    after = result({"a": 1200, "b": 300}, baselines=[], probed_cpu_wait_share=0.5)
    assert diff([result({"a": 1000, "b": 500})], [after]).returncode == 3


def test_a_sure_slow_down_outweighs_a_doubt_elsewhere(diff):
    before = [result({"a": 1000}), result({"a": 1000}, batch=2)]
    assert diff(before, [result({"a": 1300}), result({"a": 1300}, batch=2, noisy=True)]).returncode == 1


def drawn(generator, us, deviation, waits=0):
    """A result of 30 runs, of which a share have waited for up to five times their length."""
    runs = [generator.gauss(us, deviation * us) for _ in range(30)]
    delays = [generator.uniform(0, 5 * us) * (generator.random() < waits) for _ in runs]
    q1, median, q3 = statistics.quantiles(map(operator.add, runs, delays))
    latency = {"median": median, "q1": q1, "q3": q3, "count": 30, "noise": 0.93 * (q3 - q1) / median / 30**0.5}
    return result({"a": median}, steps=[], latency_us=latency, cpu_wait_share=sum(delays) / sum(runs + delays))


def test_planted_samples_of_a_busy_machine_and_of_a_quiet_one(diff):
    generator = random.Random(0)

    def verdicts(slow_down, waits):
        before, after = (
            [drawn(generator, us, 0.03, waits * generator.random()) | {"seq": seq} for seq in range(200)]
            for us in (1000, 1000 * slow_down)
        )
        return [point["verdict"] for point in json.loads(diff(before, after, "--json").stdout)["results"]]

    assert verdicts(1, waits=1).count("slower") <= 200 / 20
    assert set(verdicts(1.3, waits=0)) == {"slower"}


def test_a_layer_fails_it_only_by_a_share_of_the_whole(diff):
    before = [result({"large": 1000, "small": 10, "other": 500})]
    slightly = diff(before, [result({"large": 1000, "small": 30, "other": 500})])
    assert (slightly.returncode, re.findall(r"^  (\w+) .* (\w+)$", slightly.stdout, re.M)) == (0, [("small", "slower")])
    assert diff(before, [result({"large": 1200, "small": 10, "other": 300})]).returncode == 1


def test_work_that_moved_between_layers_is_no_slow_down(diff):
    after = result({"a": 1400})
    after["steps"][0]["work"] = "linear+gelu"
    done = diff([result({"a": 1000, "b": 500})], [after], "--json")
    layers = json.loads(done.stdout)["results"][0]["layers"]
    assert (done.returncode, [(layer["name"], layer["verdict"]) for layer in layers]) == (
        0,
        [("b", "gone"), ("a", "other work")],
    )


def test_steps_that_changed_variant_are_summed_first(diff):
    before, after = result({"a": 100, "b": 200, "drifts": 1000}), result({"a": 60, "b": 150, "drifts": 800})
    for point, variants in ((before, ["old", "old", "old"]), (after, ["new", "new", "old"])):
        for step, variant in zip(point["steps"], variants, strict=True):
            step.update(op="linear", variant=variant)
    (swap,) = json.loads(diff([before], [after], "--json").stdout)["results"][0]["swaps"]
    assert (swap["steps"], swap["verdict"]) == (2, "faster")
    assert (swap["before_us"], swap["after_us"], swap["noise_us"]) == (300, 210, 4)
    assert diff([before], [after]).stdout.splitlines()[2].startswith("  2 x linear, from old to new ")


def test_points_are_matched_in_any_order_and_one_that_no_longer_runs_fails(diff):
    small, large = result({"a": 100}), result({"a": 900}, batch=8)
    assert diff([small, large], [large, small]).returncode == 0
    broken = diff([small, large], [small, large | {"latency_us": {"median": None}, "error": "out of memory."}])
    assert (broken.returncode, "no longer runs: out of memory." in broken.stdout) == (1, True)
    assert "no timed point in common" in diff([small], [large]).stderr
    assert "dtype was fp32, and is fp16" in diff([small], [small | {"dtype": "fp16"}]).stdout


@pytest.mark.parametrize(
    "command", [["profile"], ["bench", "--probe", "events"], ["compare", "--against", "floorline"]]
)
@pytest.mark.alone
def test_a_planted_delay_is_found_in_its_layer(floorline, tmp_path, command):
    before, after = tmp_path / "before.json", tmp_path / "after.json"
    for file, env in ((before, {}), (after, PLANTED)):
        floorline.text(*command, *planted_model(tmp_path), "--warmup", 5, "--runs", 15, "--output", file, env=env)
    worst = json.loads(floorline.attempt("diff", before, after, "--json").stdout)["results"][0]["layers"][0]
    assert (worst["name"], worst["after_us"] >= 1e6) == ("bert.pooler:gather", True)


@pytest.fixture(scope="module")
def stored(floorline):
    return floorline.document("compare", TINY_BERT, *CPU, *ONCE, "--against", "floorline")


def test_a_result_saved_with_a_bom_and_crlf_is_the_same(floorline, stored, tmp_path):
    (tmp_path / "a").write_text(json.dumps(stored))
    (tmp_path / "b").write_text(json.dumps(stored, indent=2, sort_keys=True), encoding="utf-8-sig", newline="\r\n")
    assert floorline.document("diff", tmp_path / "a", tmp_path / "b")["results"][0]["change_us"] == 0
    assert floorline.text("merge", tmp_path / "a", tmp_path / "b") == floorline.text("merge", tmp_path / "b")


@pytest.mark.parametrize("command", ["diff", "merge", "report"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found nothing"),
        ('{"schema": 1, "kind": "be', "not valid JSON"),
        ("[" * 100_000, "nested at most"),
        ("[1]", "expected a result of"),
        ('{"schema": 2, "kind": "bench", "environment": {}}', "a later floorline"),
        ('{"schema": 1, "kind": "bench", "environment": {}, "results": [3]}', "damaged"),
    ],
    ids=range(6),
)
def test_what_is_no_result_is_refused(floorline, tmp_path, command, text, message):
    (tmp_path / "r.json").write_text(text)
    assert message in floorline.error(command, tmp_path / "r.json", tmp_path / "r.json")


def places_in(value):
    for key in list(value) if isinstance(value, dict) else range(min(len(value), 1)) if isinstance(value, list) else []:
        yield value, key
        yield from places_in(value[key])


def test_no_damage_to_one_value_crashes_a_reader(floorline, stored, tmp_path):
    generator, file = random.Random(0), tmp_path / "r.json"
    for _ in range(150):
        damaged = copy.deepcopy(stored)
        parent, key = generator.choice(list(places_in(damaged)))
        parent[key] = generator.choice([None, "text", -1, 0, 1e300, [], {}, [[1]], True])
        file.write_text(json.dumps(damaged))
        for command in (["diff", file, file], ["merge", file, "--csv", tmp_path / "r.csv"], ["report", file]):
            done = floorline.attempt(*command)
            assert done.returncode in (0, 1), (key, parent[key])
            assert "json.exception" not in done.stderr


def test_emulated_results_have_no_times_to_compare(floorline, emulated, tmp_path):
    emulated.text("bench", TINY_BERT, "--output", tmp_path / "r.json")
    assert "takes no times" in floorline.error("diff", tmp_path / "r.json", tmp_path / "r.json")
