"""What `discover` costs: beside HDBSCAN, beside a first `find`, and as the rows grow.

Memory is the peak of the process after `discover` on kdd99_10pct, the loaded table included.
"""

import resource

import discover
import numpy as np
from sklearn.cluster import HDBSCAN
from suite import Suite, seconds, unit_matrix

import nearkin

LARGE = 10_000


def main() -> None:
    suite = Suite(__doc__)
    features, labels = suite.load("kdd99_10pct")
    nearkin.discover(features[:2000])  # to load the kernels
    first = seconds(lambda: nearkin.find(features, [int((labels == "teardrop").argmax())]))
    whole, tenth = (
        seconds(lambda n=n: nearkin.discover(features[:n]))
        for n in (len(labels), len(labels) // 10)
    )
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(
        f"kdd99_10pct: {whole / first:.1f} first finds, {whole / tenth:.1f} times its tenth, "
        f"{memory:.2f} GB"
    )

    x = np.random.default_rng(0).random((2_000_000, 10))
    small, middling, large = (
        seconds(lambda n=n: nearkin.discover(x[:n])) for n in (20_000, 200_000, len(x))
    )
    print(f"uniform, by tens from 20,000: {middling / small:.1f} and {large / middling:.1f} times")

    earlier = np.random.default_rng(1).random(x.shape)
    x[::20, :3] += 0.7
    small, middling, large = (
        seconds(lambda n=n: nearkin.discover(x[:n], against=earlier[:n]))
        for n in (20_000, 200_000, len(x))
    )
    print(f"the same with a change: {middling / small:.1f} and {large / middling:.1f} times")

    for case in suite.cases("discover"):
        if len(features := discover.load(suite, case)[0]) > LARGE:
            own, x = seconds(lambda f=features: nearkin.discover(f)), unit_matrix(features)
            peer = seconds(lambda x=x: HDBSCAN(copy=True).fit(x))
            print(
                f"{case['table']}: {peer / own:.1f} times as fast as HDBSCAN ({own:.1f} s)",
                flush=True,
            )


if __name__ == "__main__":
    main()
