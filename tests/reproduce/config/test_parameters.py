from kkl.reproduce.config.parameters import configure


def test_a_laws_own_parameter_is_not_the_problems_of_the_same_name():
    problem = {"target": {"n": 3, "dimension": 2}, "n": 8, "dimension": 2}
    assert configure(problem, {"n": 20, "dimension": 5}, "binomial") == {
        "target": {"n": 3, "dimension": 5},
        "n": 20,
        "dimension": 5,
    }
