"""Limited-memory BFGS, for a smooth and strictly convex function.

Source: Nocedal, Updating Quasi-Newton Matrices with Limited Storage (1980).
"""

from collections import deque
from collections.abc import Callable

from regretless.native import Doubles

HISTORY = 10
VECTORS = 2 * HISTORY + 10
"""About how many vectors of the problem's size are held at once."""

_SUFFICIENT_DECREASE = 1e-4
_MOST_HALVINGS = 40

Objective = Callable[[Doubles], tuple[float, Doubles]]
History = deque[tuple[Doubles, Doubles, float]]
"""Recent steps, the changes of the gradient over them, and the product of the two."""


def minimize(
    objective: Objective, point: Doubles, diagonal: Doubles, iterations: int, tolerance: float
) -> Doubles:
    """Descend from `point`, until a step promises less than a share `tolerance` of the value.

    `objective` gives the value and the gradient. `diagonal` is a guess at the Hessian's diagonal.
    """
    history: History = deque(maxlen=HISTORY)
    value, gradient = objective(point)
    for _ in range(iterations):
        step = -_inverse_hessian_times(gradient, history, diagonal)
        if -(gradient @ step) <= tolerance * value:
            break
        for _ in range(_MOST_HALVINGS):
            next_value, next_gradient = objective(point + step)
            if next_value <= value + _SUFFICIENT_DECREASE * (gradient @ step):
                break
            step /= 2
        else:
            break
        change = next_gradient - gradient
        if (curvature := float(step @ change)) > 0:
            history.append((step, change, curvature))
        point, value, gradient = point + step, next_value, next_gradient
    return point


def _inverse_hessian_times(vector: Doubles, history: History, diagonal: Doubles) -> Doubles:
    """The two-loop recursion."""
    vector, shares = vector.copy(), []
    for step, change, curvature in reversed(history):
        shares.append(step @ vector / curvature)
        vector -= shares[-1] * change
    vector /= diagonal
    if history:
        _, change, curvature = history[-1]
        vector *= curvature / (change @ (change / diagonal))
    for (step, change, curvature), share in zip(history, reversed(shares)):
        vector += (share - change @ vector / curvature) * step
    return vector
