"""Entropic optimal transport between weights a and b, for a matrix of costs C:

    OT_ε = min over couplings π of ⟨π, C⟩ + ε KL(π ‖ a ⊗ b) = ⟨a, f⟩ + ⟨b, g⟩

where π_ij = a_i b_j exp((f_i + g_j − C_ij)/ε). All weights here are positive. A solution's
`tolerance` is the total mass by which the marginals of π may miss a and b.
"""

import math
from typing import NamedTuple

import ot
import torch
from torch import Tensor

from kkl.baselines.solvers.convergence import NotConverged

# A plan's entries are kept above e^-200, where products of them are still normal numbers.
# Each round rescales by e^60 at most, so the raised entries stay negligible.
LARGEST_EXPONENT = 200.0
LARGEST_RESCALING = 60.0
NEWTON_STEPS = 12
ROUNDS = 30
SELF_SWEEPS = 500
# From a cold start ε falls by this factor per stage.
COOLING = 4.0


class Coupling(NamedTuple):
    """The dual potentials and the plan. The plan's rows sum to a."""

    f: Tensor
    g: Tensor
    plan: Tensor

    def transposed(self) -> "Coupling":
        return Coupling(self.g, self.f, self.plan.T)


@torch.inference_mode()
def transport(
    cost: Tensor,
    a: Tensor,
    b: Tensor,
    epsilon: float,
    tolerance: float,
    rough: float,
    f: Tensor | None,
) -> Coupling:
    """Solve OT_ε, from the potential `f` of a nearby problem if there is one.

    Otherwise ε falls in stages, each solved to the tolerance `rough`.
    """
    if f is not None:
        solution, error = _improve(cost, a, b, epsilon, tolerance, f, rounds=2)
        if error <= tolerance:
            return solution

    stages = math.ceil(math.log(max(float(cost.max() - cost.min()) / epsilon / 30, 1), COOLING))
    # Rough stages can strand a light group of points too far from its place to recover.
    for stage_tolerance in (rough, tolerance):
        f = torch.zeros_like(a)
        for stage in range(stages, 0, -1):
            f = _improve(cost, a, b, epsilon * COOLING**stage, stage_tolerance, f, ROUNDS)[0].f
        solution, error = _improve(cost, a, b, epsilon, tolerance, f, ROUNDS)
        if error <= tolerance:
            break
    _require_marginals(error, tolerance, epsilon)
    return solution


@torch.inference_mode()
def self_transport(cost: Tensor, a: Tensor, epsilon: float, tolerance: float) -> Coupling:
    """Solve OT_ε from a cloud to itself, where f = g.

    Averaging Sinkhorn's update with the last iterate halves the error at each sweep, whatever ε
    (Feydy et al. 2019). The plain update, which is all that POT has, slows down as ε shrinks.
    """
    gibbs = _gibbs(cost / epsilon)
    scaling = (a / (gibbs @ a)).sqrt_() * a.sqrt()
    for _ in range(SELF_SWEEPS):
        marginal = scaling * (gibbs @ scaling)
        # Relative to each weight, so that a light point's potential is as good as a heavy one's.
        ratio = a / marginal
        error = float((ratio - 1).abs_().max())
        if error <= tolerance:
            break
        scaling *= ratio.sqrt_()
    _require_marginals(error, tolerance, epsilon)
    f = epsilon * (scaling / a).log()
    # The half step makes ⟨a, f⟩ + ⟨a, g⟩ exact to second order in the error.
    g = f + epsilon * ratio.log()
    return Coupling(g, f, gibbs.mul_(scaling).mul_((scaling * ratio)[:, None]))


def _improve(
    cost: Tensor, a: Tensor, b: Tensor, epsilon: float, tolerance: float, f: Tensor, rounds: int
) -> tuple[Coupling, float]:
    """Alternate POT's Sinkhorn sweeps with Newton steps. Also return the marginal's error."""
    for _ in range(rounds):
        # POT's fast solver multiplies by exp(−C/ε), which underflows. With the potentials
        # absorbed into the cost, every row and column has an entry above e^-30.
        reduced = cost - f[:, None]
        g = reduced.amin(dim=0)
        reduced -= g
        slack = (reduced.amin(dim=1) - 30 * epsilon).clamp_(min=0)
        reduced.sub_(slack[:, None]).clamp_(max=LARGEST_EXPONENT * epsilon)
        plan, log = ot.sinkhorn(
            a,
            b,
            reduced,
            reg=epsilon,
            numItermax=max(5, min(cost.shape) // 40),
            stopThr=0.0,
            warmstart=(a.log(), b.log()),
            log=True,
            warn=False,
        )
        rows, columns, error = _newton(plan, a, b, tolerance)
        f = f + slack + epsilon * (log["u"] * rows / a).log()
        g = g + epsilon * (log["v"] * columns / b).log()
        if error <= tolerance:
            break
    return Coupling(f, g, plan), error


def _newton(plan: Tensor, a: Tensor, b: Tensor, tolerance: float) -> tuple[Tensor, Tensor, float]:
    """Rescale `plan` in place towards the column sums b, keeping its row sums at a.

    Sinkhorn's sweeps take thousands of iterations to move mass between weakly coupled groups of
    points. Newton's method on the concave dual takes a few (Brauer et al. 2017). Returns the
    factors applied to the rows and to the columns, and the error that remains.
    """
    rows, logs = torch.ones_like(a), torch.zeros_like(b)
    marginal = plan.sum(dim=0)
    error = float((b - marginal).abs().sum())
    for _ in range(NEWTON_STEPS):
        if error <= tolerance or logs.abs().max() > LARGEST_RESCALING:
            break
        residual = b - marginal
        direction = _newton_direction(plan, a, marginal + 1e-2 * error * b + 1e-13 * b, residual)
        slope = float(residual @ direction)
        step = min(1.0, 10 / float(direction.abs().max()))
        for _ in range(30):
            growth = plan @ (step * direction).expm1() / a
            gain = step * float(b @ direction) - float(a @ growth.log1p())
            if gain >= 0.1 * step * slope:
                break
            step /= 2
        rescaling = a / plan.mul_((step * direction).exp()).sum(dim=1)
        plan *= rescaling[:, None]
        rows *= rescaling
        logs += step * direction
        marginal = plan.sum(dim=0)
        error = float((b - marginal).abs().sum())
    return rows, logs.exp(), error


def _newton_direction(plan: Tensor, a: Tensor, diagonal: Tensor, residual: Tensor) -> Tensor:
    """Solve (diag(diagonal) − πᵀ diag(1/a) π) v = residual, in the smaller of the dimensions."""
    scale = diagonal.rsqrt()
    scaled = (plan * scale).mul_(a.rsqrt()[:, None])
    right = (scale * residual)[:, None]
    if len(a) >= len(diagonal):
        return scale * _solve_complement(scaled.T @ scaled, right)[:, 0]
    return scale * (right + scaled.T @ _solve_complement(scaled @ scaled.T, scaled @ right))[:, 0]


def _solve_complement(matrix: Tensor, right: Tensor) -> Tensor:
    """Solve (I − matrix) v = right, overwriting `matrix`."""
    matrix.neg_().diagonal().add_(1)
    return torch.cholesky_solve(right, torch.linalg.cholesky(matrix))


def _gibbs(exponent: Tensor) -> Tensor:
    """exp(−exponent), with true zeros where it is negligible, as a far point multiplies them."""
    gibbs = exponent.clamp(max=LARGEST_EXPONENT).neg_().exp_()
    return torch.threshold_(gibbs, math.exp(1 - LARGEST_EXPONENT), 0)


def _require_marginals(error: float, tolerance: float, epsilon: float) -> None:
    if not error <= tolerance:
        raise NotConverged(
            f"Sinkhorn's marginals must be within tolerance={tolerance:g}, got {error:.3g} at "
            f"epsilon={epsilon:g}. Raise epsilon or the tolerance."
        )
