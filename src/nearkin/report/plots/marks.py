"""Colours after Okabe and Ito's for colour-blind readers, each with a shape of its own."""

from nearkin.report.summary import Mark

# In a page these follow its theme, under the same names in templates/theme.css.
THEMED = {
    "paper": "#ffffff",
    "ink": "#1c2530",
    "faint": "#5a6572",
    "line": "#dde2e8",
    "wash": "#f4f6f9",
}
PAPER, INK, FAINT, LINE, WASH = THEMED.values()
# The others are fixed, and show on a light page as on a dark one.
BLUE = "#1583c6"
RED = "#d55e00"
GREY = "#98a1ac"

CLASS_MARKS = (
    Mark(BLUE, "o", "●"),
    Mark("#e69f00", "^", "▲"),
    Mark("#009e73", "s", "■"),
    Mark("#cc79a7", "D", "◆"),
    Mark("#56b4e9", "v", "▼"),
    Mark(RED, "P", "✚"),
    Mark("#8c6d31", "X", "✖"),
)
REST = Mark(GREY, "o", "●")
MEMBER = Mark(BLUE, "^", "▲")
SEED = Mark(RED, "*", "★")
BAND_MARKS = [
    Mark(colour, "o", "●") for colour in ("#d9c514", "#5ec962", "#21918c", "#3f6cb0", "#7a3fa0")
]
