"""The posterior that serves as a reference, and the cells of the density experiments."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit, roots_hermitenorm

import kkl
from kkl.reproduce.config import composition
from kkl.reproduce.config.objects import build
from kkl.reproduce.engine import plan, worker


@pytest.fixture(scope="module")
def problem():
    return build(composition.load_option("problem", "logistic_posterior"))


def test_the_posterior_agrees_with_gauss_hermite_quadrature(problem):
    law = problem.target
    nodes, weights = roots_hermitenorm(200)
    points = law.prior_deviation * np.stack(np.meshgrid(nodes, nodes), -1).reshape(-1, 2)
    chances = expit(points[:, :1] + points[:, 1:] * law.inputs)
    likelihood = np.where(law.outcomes, chances, 1 - chances).prod(axis=1)
    masses = np.outer(weights, weights).ravel() / (2 * np.pi) * likelihood
    assert law.grid.log_evidence == pytest.approx(np.log(masses.sum()), abs=1e-4)

    draws = law.stratified(20_000, np.random.default_rng(0))
    assert draws.mean(axis=0) == pytest.approx(masses @ points / masses.sum(), abs=2e-3)
    assert np.cov(draws.T) == pytest.approx(np.cov(points.T, aweights=masses, ddof=0), abs=1e-2)


def test_the_posteriors_score_is_the_gradient_of_its_log_density(problem):
    x = torch.tensor([[0.3, -2.0], [-4.0, 9.0]], dtype=torch.float64, requires_grad=True)
    log_density, score = problem.target.log_density_and_score(x)
    torch.testing.assert_close(score, torch.autograd.grad(log_density.sum(), x)[0])


def test_the_weighted_points_and_the_reference_describe_one_law(problem):
    instance = problem.draw(0)
    mean = (instance.target.weights @ instance.target.points).numpy()
    assert mean == pytest.approx(instance.reference.weights @ instance.reference.points, abs=0.05)


def test_cells_take_each_problems_settings_and_report_the_effective_size():
    experiment = plan.load_experiment("density_target", ["budgets.svgd.evaluations=2"])
    experiment = replace(experiment, tuned={"logistic_posterior": {"svgd": {"step_size": 0.123}}})
    cells = {c.labels["problem"]: c for c in experiment.cells() if c.labels["method"] == "svgd"}
    assert cells["logistic_posterior"].labels["step_size"] == 0.123
    assert cells["mixture_density"].labels["step_size"] != 0.123
    assert 100 < worker.compute(cells["mixture_density"]).rows[-1]["effective_sample_size"] < 2000

    with pytest.raises(kkl.InputError, match=r"parameter of svgd: 'step'"):
        list(replace(experiment, tuned={"mixture_density": {"svgd": {"step": 1}}}).cells())
