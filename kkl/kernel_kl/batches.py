"""KKL_α for many small pairs at once, by the closed form or by features."""

import torch
from torch import Tensor

from kkl.evaluation import Evaluation, Wanted
from kkl.gram_batch import GramBatch
from kkl.kernel_kl import choice
from kkl.kernel_kl.closed_form import ClosedForm, is_resolved
from kkl.kernel_kl.feature_form import ParticleForm
from kkl.low_rank.embedding import Field
from kkl.numerics.linalg import pivoted_cholesky


def evaluate_grams(
    pairs: GramBatch, a: Tensor, b: Tensor, *, alpha: float, tolerance: float, wanted: Wanted
) -> Evaluation:
    """The evaluation of pairs with the weights a and b, for which `choice.is_batched` holds."""
    if is_resolved(pairs.gram, a, b, alpha, tolerance):
        return ClosedForm(pairs.gram, a, b, alpha, tolerance).evaluation(wanted, pairs.field)
    residual = choice.residual(pairs.kernel, alpha, tolerance)
    order, factor = pivoted_cholesky(pairs.gram.clone(), residual)
    n, rank = a.shape[1], factor.shape[2]
    features = factor.mT.gather(2, order.argsort()[:, None].expand(-1, rank, -1))
    of_x, of_y = features[:, :, :n], features[:, :, n:]
    form = ParticleForm(of_x, a, (of_y * b[:, None]) @ of_y.mT, alpha, alpha)
    # A pair of lower rank than the others has pivots of 0, whose landmarks get no coefficient.
    pivots = factor.diagonal(0, 1, 2)
    unused = pivots == 0
    pivots.masked_fill_(unused, 1)

    def field(rows: slice, images: Tensor, gradient: bool, value: bool) -> Field:
        images.masked_fill_(unused[:, :, None], 0)
        solved = torch.linalg.solve_triangular(factor[:, :rank].mT, images, upper=True).mT
        landmarks = order[:, None, :rank].expand_as(solved)
        coefficients = torch.zeros_like(pairs.gram[:, rows]).scatter_(2, landmarks, solved)
        return pairs.field(rows, coefficients, gradient, value)

    at_x: Field = None, None
    at_y: Field = None, None
    if any(wanted[:2]):
        at_x = field(slice(n), form.x_images(), *wanted[:2])
    if any(wanted[2:]):
        at_y = field(slice(n, None), form.y_operator() @ of_y, *wanted[2:])
    return Evaluation(form.value, *at_x, *at_y)
