"""A report of one's own. docs/use/extending.md walks through it."""

from kkl.reproduce import panels


def draw(results, page):
    final = results.rows.drop_duplicates("cell", keep="last")
    columns = ["problem", "method", "seed", "status", "w2"]
    page.table("final", final[columns], "The final W₂ of every run.", main=True)

    figure, (axes,) = panels(1)
    axes.scatter(final["w2"], final["method"])
    axes.set(xscale="log", xlabel="final W₂")
    page.figure("runs", figure, "One dot for each run.")
