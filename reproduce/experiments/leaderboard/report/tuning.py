"""The report of a tuning: the chosen settings."""

from kkl.reproduce.drawing.page import Page
from kkl.reproduce.experiments.flows.report.caveats import notes_sentence
from kkl.reproduce.experiments.leaderboard.chosen import chosen_settings, tried_settings
from kkl.reproduce.store import Results


def draw(results: Results, page: Page) -> None:
    page.table(
        "tuned",
        chosen_settings(results.rows),
        "The best setting, and its mean W₂ over the tuning seeds; on a mixture above three "
        "dimensions that is the mixture W₂. A setting is unusable if it diverged or failed on a "
        "seed. An edge is a parameter in which the setting lacks a tried neighbour on one side. "
        "Lengths are in the data's units, and in each stage's for an annealed method. A step size "
        "means a fixed step in place of L-BFGS. The versions are hashes of the configs of the "
        "method and the problem. The leaderboard takes such a table's CSV as tuned=PATH."
        + notes_sentence(tried_settings(results.rows)),
        main=True,
    )
