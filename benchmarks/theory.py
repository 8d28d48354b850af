"""`exact_pc` against direct enumeration of eq. 12, and its time and error bound at size."""

import math
import time

import numba
import numpy as np
from harness import race

import crowdabm as ca
from crowdabm.rules.theory.formulas import bounded_pc, covered_rules


@numba.njit
def enumerate_profiles(values, chances, honest, guessers, guess):
    """Visit every profile q of eq. 15, compiled, with each factor looked up in a table."""
    factor = np.ones((len(values), honest + 1))
    for count in range(1, honest + 1):
        factor[:, count] = factor[:, count - 1] * chances / count
    coins = np.ones(guessers + 1) * 0.5**guessers
    for heads in range(1, guessers + 1):
        coins[heads] = coins[heads - 1] * (guessers - heads + 1) / heads

    counts, last, right = np.zeros(len(values), np.int64), len(values) - 1, 0.0
    counts[0] = honest
    while True:
        chance, total = 1.0, 0.0
        for index in range(len(values)):
            chance *= factor[index, counts[index]]
            total += values[index] * counts[index]
        for heads in range(guessers + 1):
            margin = total + (2 * heads - guessers) * guess
            right += chance * coins[heads] * ((margin > 1e-12) + (margin > -1e-12)) / 2
        if counts[last] == honest:
            return right * math.gamma(honest + 1)
        first = 0
        while not counts[first]:
            first += 1
        moved, counts[first] = counts[first], 0
        counts[0], counts[first + 1] = moved - 1, counts[first + 1] + 1


def direct_pc(workers, skippers, guessers, questions, skip, accuracy):
    honest, n = workers - skippers - guessers, np.arange(1, questions + 1)
    weights = 1 / (honest * accuracy**n + (n == questions) * guessers / (2 - 2 * skip) ** questions)
    ways = np.array([math.comb(questions - 1, each - 1) for each in n])
    shares = ways * (1 - skip) ** n * skip ** (questions - n)
    values = np.concatenate([[0], weights, -weights])
    chances = np.concatenate([[skip], shares * accuracy, shares * (1 - accuracy)])
    return enumerate_profiles(values, chances, honest, guessers, weights[-1]) ** questions


def against_enumeration():
    print("W = 50, against compiled enumeration")
    names = ("skippers", "guessers", "questions", "skip", "accuracy")
    for row in [(7, 7, 3, 0.5, 0.75), (3, 9, 3, 0.37, 0.683), (0, 0, 3, 0.6, 0.7),
                (7, 7, 4, 0.45, 0.72), (7, 7, 2, 0.5, 0.75)]:  # fmt: skip
        crowd = dict(zip(names, row, strict=True), workers=50)
        steps = {"ours": lambda c=crowd: ca.exact_pc(**c), "direct": lambda c=crowd: direct_pc(**c)}
        gap, times = abs(steps["ours"]() - steps["direct"]()), race(steps, turns=3)
        ours, direct = times["ours"] * 1e3, times["direct"] * 1e3
        print(
            f"  M0, MN, N, m, μ = {row}: {ours:.2f} ms against {direct:,.1f} ms, "
            f"{direct / ours:,.0f}×; off by {gap:.0e}"
        )


def at_size(crowds=200):
    print(f"{crowds} random crowds and rules a row, with Pc away from 1")
    rng = np.random.default_rng(1)
    for workers, questions in [(12, 10), (50, 5), (50, 10), (500, 3), (10_000, 10), (10**6, 16)]:
        times, errors = [], []
        for _ in range(crowds):
            skippers, guessers = rng.integers(0, 0.3 * workers, 2)
            skip = rng.uniform(0.02, 0.98)
            accuracy = min(1, 0.5 + rng.uniform(0.2, 2) / math.sqrt(workers * (1 - skip)))
            crowd = workers, skippers, guessers, questions, skip, accuracy
            rule, start = rng.choice(covered_rules()), time.perf_counter()
            errors.append(bounded_pc(*crowd, rule).error)
            times.append((time.perf_counter() - start) * 1e3)
        print(
            f"  W = {workers:,}, N = {questions}: median {np.median(times):.2f} ms, "
            f"slowest {max(times):.0f} ms, largest bound {max(errors):.1e}"
        )


if __name__ == "__main__":
    against_enumeration()
    at_size()
