"""Okabe and Ito's colours, which stay apart under each common colour blindness."""

BLUE = "#0072B2"
VERMILION = "#D55E00"
GREEN = "#009E73"
ORANGE = "#E69F00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
GREY = "#7F8791"
INK = "#1C2128"

SERIES = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK)
MARKERS = ("o", "s", "^", "D", "v", "P", "X")  # so that colour is never the only cue
OUTCOMES = {"holds": GREEN, "fails": VERMILION, "inconclusive": PURPLE}
