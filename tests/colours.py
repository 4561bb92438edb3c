import re


def brightness(locator, property):
    """From 0 to 255, for one of the colours that a page gives an element."""
    colour = locator.evaluate(f"element => getComputedStyle(element).{property}")
    return sum(map(float, re.findall(r"[\d.]+", colour)[:3])) / 3
