"""How a divergence gets its gradient in its kernel. The first row that applies is taken.

| The kernel                                | The gradient comes from                          |
|-------------------------------------------|--------------------------------------------------|
| `OnFeatures`                              | that in the points, which are the features       |
| A built-in radial one with one bandwidth  | that in the points, as σ only scales them        |
| Any other, under `torch.func`             | nowhere: it is refused                           |
| Any other                                 | the divergence's `kernel_term`                   |
"""

import torch
from torch import Tensor

from kkl.arguments import Arguments
from kkl.clouds import Cloud, checked_cloud, checked_pair
from kkl.derivatives import NO_DERIVATIVE, Computation, differentiable, untracked
from kkl.errors import InputError
from kkl.kernel_divergence import KernelDivergence
from kkl.kernels import Kernel, OnFeatures, RadialKernel
from kkl.kernels.bandwidths import current_values, has_tensor, listed
from kkl.kernels.base import no_gradient
from kkl.kernels.built_in import BUILT_IN
from kkl.kernels.watching import probe, probed
from kkl.refusals import is_transformed, parameter_refusal, refusal

# Scaling multiplies the error of each point's gradient by its distance from the centre.
_HARMLESS_SPREAD = 1e3


def tracked_in_kernel(
    divergence: KernelDivergence, compute: Computation, arguments: Arguments
) -> Tensor:
    """`Divergence.tracked` for a kernel that may hold tensors."""
    kernel = divergence.kernel
    if isinstance(kernel, OnFeatures):
        untracked(_check, arguments)
        x, y = kernel.mapped(arguments.x, arguments.y)
        features = arguments._replace(x=x, y=y)
        untracked(_check_features, features)
        return _under(divergence, kernel.kernel, features)
    if type(kernel) in BUILT_IN and isinstance(kernel, RadialKernel) and not divergence.uses_score:
        width = current_values(kernel.bandwidth)
        if not isinstance(width, tuple) and (scaled := _scaled(arguments, kernel, width)):
            return _under(divergence, kernel.with_bandwidth(width), scaled)
    found = probed(kernel, arguments)
    if is_transformed(found.gram, *arguments):
        x = arguments.x + parameter_refusal(found.gram)
        return differentiable(compute, arguments._replace(x=x))
    if found.drops_history and has_tensor(kernel.bandwidth):
        raise InputError(
            f"a kernel must keep a learnt bandwidth a tensor, got {kernel!r}, which makes a "
            "Python number of it. Write its `gram` with torch's functions, not those of math."
        )
    if not found.gram.requires_grad:
        return differentiable(compute, arguments)
    if not found.has_gradient():  # The value and the derivatives in the clouds may still be right.
        zero = refusal(no_gradient(kernel), found.gram)
        return differentiable(compute, arguments, zero.expand(arguments.x.shape[:-2]))
    p, q = checked_pair(*arguments.detach())
    if p.points.ndim == 2:
        term = _term(divergence, p, q)
    else:
        pairs = zip(p.unbind(), q.unbind(), strict=True)
        term = torch.stack([_term(divergence, *pair) for pair in pairs])
    return differentiable(compute, arguments, term if term.requires_grad else None)


def _check(arguments: Arguments) -> tuple[()]:
    checked_pair(*arguments)
    return ()


def _check_features(features: Arguments) -> tuple[()]:
    """The inner call would blame the points, which are sound."""
    checked_cloud(features.x, None, "features(x)")
    checked_cloud(features.y, None, "features(y)")
    return ()


def _under(divergence: KernelDivergence, kernel: Kernel, arguments: Arguments) -> Tensor:
    other = divergence.with_kernel(kernel)
    return other.tracked(other.compute, arguments)


def _scaled(arguments: Arguments, kernel: RadialKernel, width: float) -> Arguments | None:
    """The same points, as functions of the bandwidth, or None if they are too far apart."""
    sigma: Tensor = listed(kernel.bandwidth)[0].to(arguments.x)
    transformed = is_transformed(sigma, *arguments)
    if not (transformed or (sigma.requires_grad and torch.is_grad_enabled())):
        return arguments
    x, y = arguments.x, arguments.y
    centre = y.detach().median(-2, keepdim=True).values
    u, v = x.detach() - centre, y.detach() - centre
    if not (transformed or all(part.abs().max() <= _HARMLESS_SPREAD * width for part in (u, v))):
        return None
    stretch = (width - sigma) / sigma  # exactly 0, so the value is that at a fixed bandwidth
    return arguments._replace(x=x + stretch * u, y=y + stretch * v)


def _term(divergence: KernelDivergence, p: Cloud, q: Cloud) -> Tensor:
    p, q = p.support(), q.support()
    live = divergence.for_clouds(p, q)
    term = live.resolve_for(p, q).kernel_term(p, q, live.kernel)
    if term is None:
        return refusal(NO_DERIVATIVE, probe(live.kernel, p.points, q.points).gram)
    return term
