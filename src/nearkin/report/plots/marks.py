"""Okabe and Ito's colours for colour-blind readers, each with a shape of its own."""

from nearkin.report.summary import Mark

INK = "#1c2530"
BLUE = "#0072b2"
RED = "#d55e00"
GREY = "#aab2bc"

CLASS_MARKS = (
    Mark(BLUE, "o", "●"),
    Mark("#e69f00", "^", "▲"),
    Mark("#009e73", "s", "■"),
    Mark("#cc79a7", "D", "◆"),
    Mark("#56b4e9", "v", "▼"),
    Mark(RED, "P", "✚"),
    Mark(INK, "X", "✖"),
)
REST = Mark(GREY, "o", "●")
MEMBER = Mark(BLUE, "^", "▲")
SEED = Mark(RED, "*", "★")
BAND_MARKS = [
    Mark(colour, "o", "●") for colour in ("#d9c514", "#5ec962", "#21918c", "#3b528b", "#440154")
]
