import sys

import hydra
from hydra import version
from omegaconf import OmegaConf

from kkl.reproduce.config.command import Command
from kkl.reproduce.config.composition import compose


def test_composing_changes_nothing_in_the_process(user):
    path = list(sys.path)
    assert compose("config", Command.parse(["scale=paper"]))["scale"] == "paper"
    assert sys.path == path
    assert not OmegaConf.has_resolver("scaled")


def test_a_command_runs_inside_a_users_own_hydra_program(user):
    with hydra.initialize_config_dir(str(user.path / "conf"), job_name="mine", version_base="1.2"):
        assert user.run() == 0
        config = hydra.compose("config", return_hydra_config=True)
        assert (config.learning_rate, config.hydra.job.name) == (0.1, "mine")
        assert not version.base_at_least("1.3")
