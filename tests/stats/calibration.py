"""Measures how often each interval misses, and rewrites the tables of calibration.md.

    python -m tests.stats.calibration [rates_table ...]

Successes are enumerated exactly. The rest is simulated from fixed seeds. An interval with a caveat
can pass no check, so it never counts as a miss.
"""

import functools
import re
import sys
from pathlib import Path
from unittest import mock

import numpy as np
from scipy import special, stats

from pytest_simgate.stats import bootstrap, intervals, proportions, ranks
from pytest_simgate.stats.unpaired import square_and_add
from tests.stats.simulated_runs import (
    RACE,
    gate_runs,
    mean_pairs,
    one_gate_runs,
    paired,
    race_runs,
    share,
)

PAGE = Path(__file__).with_suffix(".md")
SIZES = (10, 20, 50, 100, 500)
REPLICATES = 2000
RANK_REPLICATES = 1000

RATES = (0.001, 0.01, 0.02, 0.05, 0.1, 0.3, 0.5, 0.9, 0.99)
# The chances that both succeed, only the candidate, and only the baseline.
PAIRS = [
    (0.5, 0, 0),
    (0.5, 0.01, 0.01),
    (0.5, 0.1, 0.1),
    (0.5, 0, 0.1),
    (0.5, 0.05, 0.15),
    (0.1, 0.3, 0.4),
    (0.98, 0, 0.01),
    (0.01, 0.01, 0.02),
    (0.01, 0, 0.49),
    (0.02, 0, 0.97),
]


def sometimes(share, rng, n):
    return rng.random(n) < share


def moved_on(share):
    def draw(rng, n):
        baseline = rng.uniform(0, 10, n)
        return np.where(sometimes(share, rng, n), 0, baseline), baseline

    return draw


def scaled(noise, baseline):
    def draw(rng, n):
        base = baseline(rng, n)
        return base * noise(rng, n), base

    return draw


FLOATS = {
    "mean, normal": (intervals.mean, lambda r, n: [r.normal(size=n)], 0),
    "mean, uniform": (intervals.mean, lambda r, n: [r.random(n)], 0.5),
    "mean, exponential": (intervals.mean, lambda r, n: [r.exponential(size=n)], 1),
    "mean, log-normal (σ = 1)": (intervals.mean, lambda r, n: [r.lognormal(size=n)], np.exp(0.5)),
    **{
        f"mean, {1 - share:.0%} zeros, else exponential": (
            intervals.mean,
            lambda r, n, share=share: [sometimes(share, r, n) * r.exponential(size=n)],
            share,
        )
        for share in (0.5, 0.2, 0.1, 0.02)
    },
    "mean, jitter (σ = 0.05) and 10% moves of 5": (
        intervals.mean,
        lambda r, n: [r.normal(0, 0.05, n) + 5 * sometimes(0.1, r, n)],
        0.5,
    ),
    "difference, heavy tails (t₃)": (
        intervals.difference,
        lambda r, n: [r.standard_t(3, n), r.normal(size=n)],
        0,
    ),
    "difference, 2% of seeds lose all progress": (intervals.difference, moved_on(0.02), -0.1),
    "difference, 20% of seeds lose all progress": (intervals.difference, moved_on(0.2), -1),
    "ratio, timings (σ = 20%)": (
        intervals.ratio,
        scaled(lambda r, n: r.normal(1.2, 0.2, n), lambda r, n: r.lognormal(0, 0.2, n)),
        1.2,
    ),
    "ratio, exponential baseline": (
        intervals.ratio,
        scaled(lambda r, n: r.uniform(0.5, 1.5, n), lambda r, n: r.exponential(size=n)),
        1,
    ),
}


def exact_misses(chance, low, high, truth):
    """The chances that the interval lies wholly above, and wholly below, the truth."""
    return chance[low > truth + 1e-9].sum(), chance[high < truth - 1e-9].sum()


def rate_misses(rate, n):
    counts = np.arange(n + 1)
    ends = proportions.rate_guard(counts, n, 0.95)
    return exact_misses(stats.binom.pmf(counts, n, rate), *ends, rate)


def tables_of(chances, n):
    """Every count of each outcome that is not vanishingly unlikely, with its chance."""
    spans = [
        np.arange(stats.binom.ppf(1e-7, n, p), stats.binom.isf(1e-7, n, p) + 1) for p in chances
    ]
    counts = np.stack(np.meshgrid(*spans), axis=-1).reshape(-1, len(chances))
    counts = np.column_stack([counts, n - counts.sum(axis=1)])
    counts = counts[counts[:, -1] >= 0]
    logs = special.xlogy(counts, [*chances, max(0, 1 - sum(chances))]) - special.gammaln(counts + 1)
    chance = np.exp(special.gammaln(n + 1) + logs.sum(axis=1))
    return counts[chance > 1e-9, :-1].T, chance[chance > 1e-9]


def difference_misses(pair, n):
    counts, chance = tables_of(pair[1:], n)
    return exact_misses(chance, *proportions.tango(*counts, n, 0.95), pair[1] - pair[2])


def ratio_misses(pair, n):
    counts, chance = tables_of(pair, n)
    ends = proportions.nam_blackwelder(*counts, n, 0.95)
    usable = counts[0] + counts[2] > 0
    return exact_misses(chance * usable, *ends, (pair[0] + pair[1]) / (pair[0] + pair[2]))


def missed(interval, truth):
    usable = not interval.caveat
    return usable and interval.low > truth, usable and interval.high < truth


def simulated_misses(trial, replicates):
    rng = np.random.default_rng(2027)
    return tuple(np.mean([trial(rng) for _ in range(replicates)], axis=0))


@functools.lru_cache(maxsize=32)
def resample_counts(n):
    rows = np.concatenate(list(bootstrap.resample_indices(n, np.random.default_rng(0))))
    return ranks._counts(rows).astype(np.float32)


def quickly_resampled(values, denominators):
    """The same resamples as a matrix product, which pays only when one n is used many times."""
    counts = resample_counts(len(values))
    below = len(values) if denominators is None else counts @ denominators.astype(np.float32)
    return (counts @ values.astype(np.float32)).astype(float) / below


def float_misses(case, n, replicates=REPLICATES):
    estimate, draw, truth = case
    if n < bootstrap.MIN_SEEDS:
        return None
    with mock.patch.object(bootstrap, "_resampled", quickly_resampled):
        return simulated_misses(lambda rng: missed(estimate(*draw(rng, n)), truth), replicates)


def frames(rng, episodes, shift=0.0):
    """Four scores per episode, with variance 1, half of which the episode's frames share."""
    shared = np.repeat(rng.normal(size=episodes), 4)
    return (shared + rng.normal(size=4 * episodes)) / 2**0.5 + shift


def shift_for(auroc):
    return 2**0.5 * special.ndtri(auroc)


def clustered_mean(rng, episodes):
    labels = np.arange(4 * episodes) // 4
    return missed(intervals.mean(frames(rng, episodes), clusters=labels), 0)


def clustered_rate(rng, episodes):
    labels = np.arange(4 * episodes) // 4
    return missed(intervals.mean(frames(rng, episodes) < special.ndtri(0.9), clusters=labels), 0.9)


def sides(episodes):
    labels = np.arange(4 * episodes) // 4
    return {"clusters": labels, "reference_clusters": labels + episodes}


def auroc_of(truth):
    def trial(rng, episodes):
        scores = frames(rng, episodes, shift_for(truth))
        return missed(ranks.auroc(scores, frames(rng, episodes), **sides(episodes)), truth)

    return trial


def two_arms(rng, episodes):
    baseline = frames(rng, episodes)
    worse = 0.8 * baseline + 0.6 * frames(rng, episodes)
    return baseline + shift_for(0.8), worse + shift_for(0.9)


def auroc_gap(rng, episodes):
    baseline, worse = two_arms(rng, episodes)
    real = frames(rng, episodes)
    return missed(ranks.auroc_difference(worse, baseline, real, **sides(episodes)), 0.1)


def payload(rng, episodes):
    outcomes = [rng.normal(0, 1, 100), rng.normal(-1, 1, 100)]
    labels = sides(episodes)
    labels |= {f"target_{name}": value for name, value in labels.items()}
    others = [frames(rng, episodes) for _ in range(3)]
    return missed(ranks.dose_response(outcomes, two_arms(rng, episodes), *others, **labels), 3)


CLUSTERED = {
    "mean of floats": clustered_mean,
    "rate of 0.9": clustered_rate,
    **{f"AUROC of {truth}": auroc_of(truth) for truth in (0.5, 0.88, 0.98)},
    "AUROC difference, 0.9 − 0.8": auroc_gap,
    "dose response, 100 seeds": payload,
}


def cell(misses):
    if misses is None:
        return "no check"
    text = f"{100 - 100 * sum(misses):.1f} / {100 * max(misses):.1f}"
    return f"**{text}**" if sum(misses) > 0.08 or max(misses) > 0.0505 else text


def table(corner, columns, rows):
    lines = [[corner, *columns], ["---"] * (len(columns) + 1)]
    lines += [[name, *(cell(measure(column)) for column in columns)] for name, measure in rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def worst_rate(n):
    return max((rate_misses(rate, n) for rate in np.linspace(0.001, 0.5, 500)), key=max)


def rates_table():
    rows = [(rate, functools.partial(rate_misses, rate)) for rate in RATES]
    return table("true rate, by n", SIZES, [*rows, ("worst rate, in steps of 0.001", worst_rate)])


def pairs_table():
    rows = [
        (f"{kind}: {', '.join(map(str, pair))}", functools.partial(measure, pair))
        for kind, measure in (("difference", difference_misses), ("ratio", ratio_misses))
        for pair in PAIRS
    ]
    return table("both, candidate only, baseline only", SIZES, rows)


def unpaired_table():
    def measure(rates, n):
        sides = [intervals.mean(np.arange(n) < count) for count in range(n + 1)]
        chance = np.outer(*(stats.binom.pmf(range(n + 1), n, rate) for rate in rates))
        likely = np.argwhere(chance > 1e-9)
        ends = np.transpose([square_and_add(sides[one], sides[base]) for one, base in likely])
        return exact_misses(chance[tuple(likely.T)], *ends, rates[0] - rates[1])

    cases = [(0.5, 0.5), (0.4, 0.5), (0.89, 0.99), (0.01, 0.01), (0.01, 0.5)]
    rows = [(f"{one}, {base}", functools.partial(measure, (one, base))) for one, base in cases]
    return table("candidate's and baseline's rates", SIZES, rows)


def floats_table():
    rows = [(name, functools.partial(float_misses, case)) for name, case in FLOATS.items()]
    return table("data, by n", SIZES, rows)


def clusters_table():
    def measure(trial, episodes):
        return simulated_misses(lambda rng: trial(rng, episodes), RANK_REPLICATES)

    rows = [(name, functools.partial(measure, trial)) for name, trial in CLUSTERED.items()]
    return table("estimate, by clusters", (10, 24), rows)


def rarely_losing_all(share):
    def draw(rng, n):
        baseline = rng.normal(10, 0.05, n)
        return baseline, np.where(sometimes(share, rng, n), 0, baseline + rng.normal(0, 0.05, n))

    return draw


def task_by_task(rng, n):
    """Ten tasks in blocks of seeds. The candidate loses all of one, or half of two."""
    lost = rng.choice(10, rng.integers(1, 3), replace=False)
    falls = np.isin(np.arange(n) * 10 // n, lost) & sometimes(1 / len(lost), rng, n)
    return np.ones(n, bool), ~falls


def losing(margin):
    return lambda new, old: new.difference(old).at_least(-margin)


def keeping(share):
    return lambda new, old: new.ratio(old).at_least(share)


def successes(*chances):
    return lambda rng, n: paired(rng, n, *chances)


BOUNDS = {"bounds": {"x": (0, 11)}}
# In each the truth is exactly on the check's bound, so every pass is a false one.
ON_THE_BOUND = {
    **{
        f"successes, of which {win:.0%} are gained and {win + 0.1:.0%} lost": (
            losing(0.1),
            successes(win, win + 0.1),
            {},
        )
        for win in (0, 0.05, 0.2)
    },
    "successes, seeds numbered task by task": (losing(0.1), task_by_task, {"seeds": 500}),
    "a success rate of 0.95": (
        lambda new, _: new.mean().at_least(0.95),
        successes(0, 0.05, 0.95),
        {},
    ),
    "a ratio of successes of 0.9": (keeping(0.9), successes(0, 0.09, 0.81), {}),
    **{
        f"{kind} of floats, {share:.0%} lose everything, {how}": (
            check,
            rarely_losing_all(share),
            declared,
        )
        for share in (0.02, 0.1)
        for kind, check in (("difference", losing(10 * share)), ("ratio", keeping(1 - share)))
        for how, declared in (("with bounds", BOUNDS), ("without", {}))
    },
    "difference of uniform floats, with bounds": (
        losing(1),
        lambda rng, n: (rng.uniform(1, 11, n), rng.uniform(0, 10, n)),
        BOUNDS,
    ),
    "the same as a fixed design of 20": (
        losing(1),
        lambda rng, n: (rng.uniform(1, 11, n), rng.uniform(0, 10, n)),
        {**BOUNDS, "seeds": 20, "sequential": None},
    ),
    "10% lose everything, with bounds, as a fixed design of 20": (
        losing(1),
        rarely_losing_all(0.1),
        {**BOUNDS, "seeds": 20, "sequential": None},
    ),
}


def false_passes(name, runs=REPLICATES):
    check, draw, declared = ON_THE_BOUND[name]
    return share(one_gate_runs(check, draw, runs, **{"seeds": 200, **declared}), "passed")


def rows_text(*rows):
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def looks_table():
    rows = ((name, f"{100 * false_passes(name):.1f}") for name in ON_THE_BOUND)
    return rows_text(("truth on the bound", "passes, %"), *rows)


TEN_TASKS = {
    "equal, a fifth of the pairs differ": ([(0.1, 0.1)] * 10, {}),
    "every task loses 0.10": ([(0.05, 0.15)] * 10, {}),
    "the same, and a seed is as lucky on every task": ([(0.05, 0.15)] * 10, {"share_luck": True}),
    "one task loses 0.40, the others gain 0.10": ([(0, 0.4, 0.5)] + [(0.15, 0.05)] * 9, {}),
    "one falls from 0.9 to 0.2, the others gain 0.10": ([(0, 0.7, 0.2)] + [(0.15, 0.05)] * 9, {}),
    "neither policy ever succeeds": ([(0, 0, 0)] * 10, {}),
}


def tasks_table():
    rows = []
    for name, (chances, options) in TEN_TASKS.items():
        runs = gate_runs(chances, REPLICATES // 2, **options)
        named = np.mean([each.gates["task0"] == "failed" for each in runs])
        shares = (f"{100 * x:.1f}" for x in (share(runs, "passed"), share(runs, "failed"), named))
        rows.append((name, *shares, round(mean_pairs(runs))))
    return rows_text(("truth", "passes, %", "fails, %", "names the first task, %", "pairs"), *rows)


def race_table():
    rows = []
    for rates in (RACE, (0.551, 0.5), (0.551, *[0.5] * 7), (0.951, *[0.9] * 3)):
        winners, episodes = race_runs(rates, REPLICATES // 4)
        wrong, tied = np.mean(winners < max(rates) - 0.05), np.isnan(winners).mean()
        listed = ", ".join(map(str, rates))
        rows.append((listed, f"{100 * wrong:.1f}", f"{100 * tied:.1f}", round(episodes.mean())))
    return rows_text(("success rates", "wrong winner, %", "tied, %", "episodes"), *rows)


if __name__ == "__main__":
    for make in (
        rates_table,
        pairs_table,
        unpaired_table,
        floats_table,
        clusters_table,
        looks_table,
        tasks_table,
        race_table,
    ):
        if sys.argv[1:] and make.__name__ not in sys.argv:
            continue
        print(text := make(), flush=True)
        between = rf"(?s)(<!-- {make.__name__} -->\n).*?(<!-- end -->)"
        PAGE.write_text(re.sub(between, rf"\g<1>{text}\n\g<2>", PAGE.read_text("utf-8")), "utf-8")
