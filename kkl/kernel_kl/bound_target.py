"""KKL_α against one target, with whatever can be kept of it from call to call."""

from functools import cached_property

from torch import Tensor

from kkl.clouds import Cloud
from kkl.evaluation import Evaluation, Wanted
from kkl.kernel_kl import choice
from kkl.kernel_kl.cluster_sum import Group, sum_over_groups
from kkl.kernel_kl.feature_form import by_features
from kkl.kernel_kl.rational_form import RationalForm, TargetSpectrum
from kkl.kernel_kl.solver import Solver
from kkl.low_rank.features import select_landmarks
from kkl.low_rank.fourier import FourierBox, KeptTransform
from kkl.low_rank.fourier_embedding import embed_in_box
from kkl.low_rank.limits import rank_limit
from kkl.low_rank.target_sketch import TargetSketch, sketch_target


class BoundTarget:
    """`Solver.evaluate` for one q and one α in (0, 1).

    Each summary of q is made when it is first needed. No result depends on the calls before it.
    """

    def __init__(self, solver: Solver, q: Cloud, alpha: float) -> None:
        self._solver, self._q, self._alpha = solver, q, alpha
        self._transform = KeptTransform(q, order=2)

    def __call__(self, p: Cloud, wanted: Wanted) -> Evaluation:
        solver, q, alpha = self._solver, self._q, self._alpha
        if wanted.y_gradient or wanted.y_variation:
            return solver.evaluate(p, q, alpha, wanted)
        n, m = len(p.points), len(q.points)
        if box := choice.fourier_box(p, q, solver.kernel, alpha, bound=True):
            return self._by_transform(p, box, wanted)
        sketched = choice.is_sketched(m, alpha)
        if sketched and choice.is_outnumbered(n, m) and self._sketch is not None:
            return self._by_sketch(p, self._sketch, wanted)
        groups = solver.groups(p, q, alpha)
        if sketched and groups is None and self._sketch is not None:
            return self._by_sketch(p, self._sketch, wanted)
        if self._rational_form_pays(p, groups):
            form = RationalForm(p, self._spectrum, solver.tolerance)
            if result := form.evaluate(alpha, wanted):
                return result
        if groups is None:
            return solver.evaluate_whole(p, q, alpha, wanted)
        return sum_over_groups(groups, p, q, alpha, wanted, solver.evaluate_whole)

    def _by_transform(self, p: Cloud, box: FourierBox, wanted: Wanted) -> Evaluation:
        source, target = embed_in_box(box, p, self._q, self._transform.within(box))
        return by_features(source, target, self._alpha, self._alpha, wanted)

    def _by_sketch(self, p: Cloud, sketch: TargetSketch, wanted: Wanted) -> Evaluation:
        source, _ = self._solver.landmarks(p, sketch.skeleton, self._alpha)
        covariance = sketch.covariance(source.basis)
        return by_features(source, covariance, self._alpha, self._alpha, wanted)

    def _rational_form_pays(self, p: Cloud, groups: list[Group] | None) -> bool:
        n, m = len(p.points), len(self._q.points)
        if not choice.allows_rational_form(p, self._alpha) or not self._fits:
            return False
        sizes = [(n, m)] if groups is None else [(len(i), len(j)) for i, j in groups]
        rank = m if self._features is None else len(self._features)
        return choice.bound_rational_form_pays(n, m, rank, sizes)

    @cached_property
    def _fits(self) -> bool:
        m = len(self._q.points)
        return rank_limit(m, self._q.points.device) == m

    @cached_property
    def _sketch(self) -> TargetSketch | None:
        return sketch_target(self._q, self._solver.kernel)

    @cached_property
    def _features(self) -> Tensor | None:
        """The target's features, or None if its rank is nearly full."""
        selection = select_landmarks(self._q.points, self._solver.kernel, expect_low_rank=True)
        return None if selection is None else selection[1]

    @cached_property
    def _spectrum(self) -> TargetSpectrum:
        return TargetSpectrum.of(self._q, self._solver.kernel, self._features)
