"""The words of ours that a reader may not know, to be explained wherever one is used."""

import re

_TERMS = {
    r"interval|\d \[[-+>\d]": (
        "Interval",
        "the range in which the true value should lie, given that only so many seeds ran. It is "
        "written [low, high], with 95% confidence unless it says otherwise.",
    ),
    r"margin|within -?\d": (
        "Margin",
        "the largest change that was declared beforehand not to matter.",
    ),
    r"AUROC|fakeness": (
        "Fakeness, or AUROC",
        "how well a score tells two groups apart, such as simulated frames from real ones. At 0.5 "
        "it cannot, and at 1 it always can.",
    ),
    r"\bhonesty": ("Honesty", "how real the simulated frames look: the opposite of fakeness."),
    r"excludes": ("Excludes", "the interval leaves that value out, so a difference is shown."),
    r"inconclusive": ("Inconclusive", "the data allow both answers. It never counts as a pass."),
    r"retention": ("Retention", "success under stress, as a share of success without it."),
    r"\bp = ": ("p", "the chance of a difference this large if there were really none."),
    r"payload": ("Payload", "the change expected if the view were always as real as at reset."),
    r"cluster": ("Cluster", "seeds that are alike, such as frames of one episode, count as one."),
}


def terms_in(*texts: str) -> list[tuple[str, str]]:
    text = " ".join(texts)
    return [entry for pattern, entry in _TERMS.items() if re.search(pattern, text, re.IGNORECASE)]
