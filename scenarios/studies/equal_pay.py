"""Payment rules pay very different sums for one `payment.max`. This puts them on equal terms."""

import crowdabm as ca


def at_wage(market, changes, wage, figure="honest_wage"):
    """`changes`, with the `payment.max` at which `figure` comes to `wage` an hour.

    Pay would be proportional to it, but effort and the crowd respond, so the pilot is repeated.
    The market's `payment.min` must be 0.
    """
    most = market.payment.max
    for _ in range(5):
        pilot = market.replace(changes | {"payment.max": most})
        pilots = ca.sweep(pilot, replicates=4, warmup=market.rounds // 2, jobs=1)
        gap = wage / pilots.runs[figure].mean()
        most *= gap
        if abs(gap - 1) < 0.005:
            break
    return changes | {"payment.max": most}
