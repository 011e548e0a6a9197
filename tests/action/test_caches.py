FILL = 'for each in "$PIP_CACHE_DIR" "$HF_HUB_CACHE"; do mkdir -p "$each"; touch "$each/a"; done'


def test_main_saves_what_is_new_where_a_pull_request_looks(origin, act):
    first = act(origin.push("main"), install=FILL, stubs=["gate"])
    pip, data = first.calls("actions/cache/save")

    origin.commit("change", {})
    pull = act(origin.pull_request("change"), install=FILL, stubs=["gate"])
    assert not pull.calls("actions/cache/save")
    for saved, wanted in zip((pip, data), pull.calls("actions/cache/restore")[:2], strict=True):
        assert saved["path"] == wanted["path"] and saved["key"].startswith(wanted["restore-keys"])

    restored = {
        "restore-pip": {"cache-matched-key": pip["key"]},
        "restore-data": {"cache-matched-key": data["key"]},
    }
    more = 'mkdir "$SIMGATE_CACHE"; touch "$SIMGATE_CACHE/footage" "$PIP_CACHE_DIR/a.lock"'
    red = act(origin.push("main"), install=more, stubs=restored, compare="neither")
    (saved,) = red.calls("actions/cache/save")
    assert not red.is_green and saved["path"] == data["path"] and saved["key"] != data["key"]


def test_caches_can_be_turned_off(origin, act):
    ran = act(origin.push("main"), install=FILL, stubs=["gate"], cache="false")
    assert ran.is_green and not [name for name, _ in ran.used if "cache" in name]
