"""The exact upper bound on an error rate. It runs on a key press, where scipy is too slow."""

from math import exp, fsum, lgamma, log, log1p

LEVEL = 0.95
_BISECTION_STEPS = 50


def upper_bound(errors: int, sample_size: int) -> float:
    """One-sided Clopper-Pearson: the rate at which so few errors would be seen 5% of the time."""
    if errors >= sample_size:
        return 1.0
    low, high = 0.0, 1.0
    for _ in range(_BISECTION_STEPS):
        rate = (low + high) / 2
        if _chance_of_at_most(errors, sample_size, rate) > 1 - LEVEL:
            low = rate
        else:
            high = rate
    return high


def _chance_of_at_most(errors: int, n: int, rate: float) -> float:
    """The binomial distribution function, by logarithms so that a large n cannot overflow."""
    return fsum(
        exp(_log_choose(n, k) + k * log(rate) + (n - k) * log1p(-rate)) for k in range(errors + 1)
    )


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
