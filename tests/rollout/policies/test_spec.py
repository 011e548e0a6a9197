import pytest

from pytest_simgate.errors import DesignError
from pytest_simgate.rollout.policies.spec import parse_spec


def test_a_spec_is_read_without_loading_anything():
    spec = parse_spec("absent.module:policy?stochastic=true&cameras=wrist,top:a/b&task=lift+it")
    assert (spec.stochastic, spec.task) == (True, "lift it")
    assert spec.cameras == {"wrist": "wrist", "top": "a/b"}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("policy.py", "module:callable"),
        ("127.0.0.1:8000", "ws://host:port"),
        ("http://127.0.0.1", "ws://host:port"),
        ("ws://me:hunter2@127.0.0.1", "api_key_env"),
        ("ws://127.0.0.1?api_key=hunter2", "api_key_env"),
        ("ws://127.0.0.1?api_key_env=hunter2", "environment variable"),
        ("ws://127.0.0.1?timeout_s=0.0", "positive"),
        ("ws://127.0.0.1?timeout_s=inf", "positive"),
        ("m:p?units=grads", "radians or degrees or lerobot"),
        ("ws://127.0.0.1?checkpoint=1", "valid policy options: units"),
        ("m:p?chunk=1&chunk=2", "twice"),
        ("m:p?image_size=224", "HEIGHTxWIDTH"),
    ],
)
def test_a_bad_spec_names_the_remedy_and_repeats_no_key(spec, message):
    with pytest.raises(DesignError, match=message) as caught:
        parse_spec(spec)
    assert "hunter2" not in str(caught.value)
