import itertools
import json
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_simgate import Experiment, Sequential
from pytest_simgate.design.design import Design
from pytest_simgate.design.levels import format_seeds, parse_seeds
from pytest_simgate.errors import DesignError


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seeds": [1, 2, 1]}, "duplicate seeds: 1"),
        ({"seeds": []}, "no seeds"),
        ({"seeds": 100}, "like range"),
        ({"seeds": [0.5]}, "whole numbers"),
        ({"seeds": itertools.count()}, "more than 1,000,000"),
        ({"arms": "ab"}, r"write arms=\['ab'\]"),
        ({"arms": ["a", "a"]}, "duplicate arms: a"),
        ({"tiers": ["../up"]}, "cannot name tiers"),
        ({"arms": ["a-b", "b"], "tiers": ["t", "t-a"]}, "both be called t-a-b"),
        ({"burned_seeds": range(8, 20)}, "burned seeds 8-9"),
        ({"arms": ["a", "b"], "follows": {"a": "c"}}, "valid arms: a, b"),
        ({"arms": ["a", "b"], "follows": {"a": "b", "b": "a"}}, "a follower"),
    ],
)
def test_an_impossible_declaration_names_its_cause(arguments, message):
    with pytest.raises(DesignError, match=message):
        Experiment("e", **{"seeds": range(10), **arguments}).design()


def test_stages_must_share_out_the_arms():
    experiment = Experiment("e", range(10), arms=["a", "b"])
    experiment.stage("one", arms=["a"])
    with pytest.raises(DesignError, match="valid arms: a, b"):
        experiment.stage("two", arms=["c"])
    with pytest.raises(DesignError, match="in stages one and two"):
        experiment.stage("two")
    with pytest.raises(DesignError, match="'b' is in no stage"):
        experiment.design()


def test_a_design_survives_json():
    design = Experiment("e", range(45), arms=["a", "b"], sequential=Sequential()).design()
    assert Design.from_json(json.loads(json.dumps(asdict(design)))) == design
    assert design.looks == [20, 30, 40, 45]


@settings(derandomize=True, max_examples=50, database=None)
@given(st.lists(st.integers(0, 30), min_size=1, unique=True))
def test_seeds_read_back_as_written(seeds):
    assert parse_seeds(format_seeds(seeds)) == seeds
