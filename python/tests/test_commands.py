"""The functions against the command line."""

import logging
import typing
from datetime import timedelta

import pandas as pd
import pytest

import linkcast
from linkcast import _keywords, _native


def of_type(records, name):
    return [it for it in records if it["type"] == name]


def as_null(value):
    return None if pd.isna(value) else value


@pytest.mark.parametrize("measure", ["ra", "katz", "ra+cn"])
def test_predict(command, path, log, measure):
    pairs = [it for page in command("predict", path, "--measure", measure, "--top", 200) for it in page["pairs"]]
    wanted = pd.DataFrame(pairs).astype({"a": int, "b": int})
    for graph in (path, str(path), [path], log):
        pd.testing.assert_frame_equal(linkcast.predict(graph, measure=measure, top=200), wanted, check_exact=True)


@pytest.mark.parametrize(("graph", "measure"), [("undirected", "learned"), ("directed", "ra"), ("bipartite", "rp3")])
def test_predict_for_each_user(command, path, log, graph, measure):
    lists = command("predict", path, "--graph", graph, "--measure", measure, "--per-user", 3)
    wanted = [
        it | {"user": int(user["user"]), "id": int(it["id"]), "via": list(map(int, it["via"]))}
        for user in lists
        for it in user["suggestions"]
    ]
    assert len(wanted) > 100
    assert linkcast.predict(log, graph=graph, measure=measure, per_user=3).to_dict("records") == wanted


def test_score(command, path, log, tmp_path):
    (tmp_path / "pairs").write_text("1 40\n2 77\n5 999999\n")
    wanted = [it["scores"] for it in command("score", path, "--pairs", tmp_path / "pairs", "--measures", "aa,pa")]
    for pairs in (tmp_path / "pairs", [(1, 40), (2, 77), (5, 999999)]):
        found = linkcast.score(log, pairs, measures=["aa", "pa"])
        assert list(found.b) == [40, 77, 999999]
        assert [{"aa": as_null(it.aa), "pa": as_null(it.pa)} for it in found.itertuples()] == wanted


def test_evaluate(command, path, log, tmp_path):
    wanted = command("evaluate", path, "--measures", "cn,la", "--train", "0.5,0.9", "--repeats", 2, "--seed", 3)
    found = linkcast.evaluate(log, measures="cn,la", train=[0.5, 0.9], repeats=2, seed=3, report=tmp_path / "it.html")
    names = ["measure", "train", "auc", "precision"]
    assert found[names].to_dict("records") == [{name: it[name] for name in names} for it in wanted]
    assert "data:image/svg+xml" in (tmp_path / "it.html").read_text()


def test_stats(command, path, log):
    [wanted], found = command("stats", path), linkcast.stats(log).iloc[0]
    for name in ("nodes", "edges", "alpha_g", "clustering", "degrees"):
        assert found[name] == wanted[name]
    assert found.power_law_alpha == wanted["power_law"]["alpha"]


def test_replay(command, path, log):
    cycles = of_type(command("replay", path, "--every", 1000, "--keep", "400d"), "quality")
    found = linkcast.replay(log, every=1000, keep=timedelta(days=400), each_cycle=True)
    wanted = [(it["events"], name, figures["auc"]) for it in cycles for name, figures in it["measures"].items()]
    assert [(it.events, it.measure, as_null(it.auc)) for it in found.itertuples()] == wanted
    assert list(linkcast.replay(log, every=1000).measure) == list(cycles[-1]["measures"])


def test_the_command_and_the_package_read_each_others_states(command, path, log, tmp_path):
    command("replay", path, "--save-state", tmp_path / "command")
    linkcast.replay(log, save_state=tmp_path / "python")
    engine = linkcast.Engine()
    engine.apply(log)
    engine.save(tmp_path / "engine")
    for name in ("command", "python", "engine"):
        pd.testing.assert_frame_equal(linkcast.Engine.load(tmp_path / name).suggestions(), engine.suggestions())
        assert command("checkpoint", "inspect", tmp_path / name)[0]["edges"] == engine.stats().edges[0]


@pytest.mark.parametrize("name", ["predict", "score", "evaluate", "stats", "replay", "Engine"])
def test_each_flag_has_a_type_and_is_in_the_docstring(name):
    flags = {flag for flag, _ in _native.help_of_keywords(name)}
    assert set(typing.get_type_hints(getattr(_keywords, f"{name.title()}Keywords"))) == flags
    assert all(f"    {flag}: " in getattr(linkcast, name).__doc__ for flag in flags)


@pytest.mark.parametrize(
    ("keywords", "kind", "part"),
    [
        ({"measur": "ra"}, TypeError, "measur"),
        ({"measure": "nope"}, ValueError, "`measure`"),
        ({"top": -1}, ValueError, "`top`"),
        ({"top": 0}, ValueError, "`top`"),
        ({"top": True}, TypeError, "`top`"),
        ({"strangers": "yes"}, TypeError, "`strangers`"),
        ({"lp_factor": float("nan")}, ValueError, "`lp_factor`"),
        ({"katz_beta": -1}, ValueError, "`katz_beta`"),
        ({"graph": "bipartite", "measure": "cn"}, ValueError, "`measure`"),
        ({"where": "nothing = 1"}, ValueError, "nothing"),
        ({"columns": {"src": "src", "dst": "nowhere"}}, ValueError, "nowhere"),
        ({"user": []}, ValueError, "`user`"),
        ({"user": "nobody"}, KeyError, "nobody"),
    ],
)
def test_errors_name_keywords(keywords, kind, part):
    with pytest.raises(kind, match=part) as raised:
        linkcast.predict([(1, 2), (2, 3)], **keywords)
    assert "--" not in str(raised.value)


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.txt"):
        linkcast.stats(tmp_path / "absent.txt")


def test_warnings_go_to_logging(caplog):
    with caplog.at_level(logging.WARNING, "linkcast"):
        linkcast.score([(1, 2)], [(1, 9)])
    assert "1 of 1 pairs have no score" in caplog.text


@pytest.mark.parametrize(
    "call", [linkcast.predict, linkcast.replay, lambda *it, **more: linkcast.predict(*it, user=1, **more)]
)
def test_a_boundary_that_nobody_has_is_warned_of(caplog, call):
    call([(1, 2), (2, 3)], within="club")
    assert "every list is empty" in caplog.text
