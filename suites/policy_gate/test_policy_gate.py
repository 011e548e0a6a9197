"""On Meta-World's MT10: may a slightly noisy expert replace the expert? Which noise is best?"""

import pytest_simgate as simgate
from fixtures.meta_world import BURNED_SEEDS, EXPERTS, MT10

no_worse = simgate.policy_gate(
    MT10,
    baseline=EXPERTS,
    candidate=f"{EXPERTS}?noise=0.05",
    seeds=range(100),
    burned_seeds=BURNED_SEEDS,
)
best = simgate.best_policy(
    MT10,
    policies={f"noise_{each}": f"{EXPERTS}?noise={each}" for each in (2.0, 1.0, 0.5, 0.1)},
    seeds=range(100),
    burned_seeds=BURNED_SEEDS,
)
