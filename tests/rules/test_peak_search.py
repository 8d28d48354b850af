import numpy as np

from crowdabm.rules.peak_search import PeakSearch

GRID = np.linspace(0, 1, 91)


def test_it_looks_past_a_plateau_and_a_lower_peak():
    rates = np.maximum(np.where(GRID < 0.6, 0.85, 0.945 - 8 * (GRID - 0.8) ** 2), 0.5)
    rates[54:59] = 0.92
    for rng in np.random.default_rng(0).spawn(20):
        search, setting = PeakSearch(GRID), 0.5
        for _ in range(60):
            search.observe(setting, rng.binomial(3000, np.interp(setting, GRID, rates)), 3000)
            setting = search.most_promising()
        assert np.interp(search.best(), GRID, rates) > rates.max() - 0.005
